"""Every threshold that decides which maximum is returned. docs/method.md describes the method.

Gains and margins are in log-likelihood, and work is in the units of `Family.row_cost`.
"""

# Stopping.
CALM_STEPS = 3  # one small estimate of the gain left can be chance; so many in a row are not
GAIN_SAFETY_FACTOR = 100  # the accelerator knows only the directions that it has moved in
FOREIGN_START_FALL = 1  # a first step that loses more shows a start without the family's structure
COLLAPSE_CHECK_STEPS = 10  # a collapse is permanent, and may take thousands of steps to complete

# Step sizes and acceleration.
NEWTON_STEP_SIZES = 0.5, 0.2, 0.05, 0.01, 1e-3, 1e-5, 0  # tried in turn after an overshoot
SECANT_BYTES = 2**24  # the quasi-Newton memory of all runs together
FEWEST_SECANTS, MOST_SECANTS = 5, 30
BACKTRACK_FACTOR = 4  # shortens an extrapolation that leaves the parameters' range
SHORTEST_EXTRAPOLATION = 0.01  # below this fraction, the plain step is taken instead

# Starts.
BORROWED_ROW = 0.001  # of an average row, for each group: EM can never leave a zero
START_GAIN = 0.5  # a start's M-steps end when none gains this much

# Partitions.
KMEANS_WORK = 2**33  # rows × features × centres × rounds: about half a second
KMEANS_ROUNDS, PROJECTED_ROUNDS, SPLIT_ROUNDS = 20, 10, 5  # on plain, transformed and split rows
SEEDING_ROWS = 8  # for each centre at least, where seeding from all the rows is too costly
MOST_WHITENED = 16  # features: with more, whitening only amplifies noise
ROWS_PER_AXIS = 4  # needed to whiten or to seek an oblique direction
UNWHITENED_SPLITS = 0.75  # the probability that a group is split on plain features
CLUMP_EVERY = 3  # one move in so many forms a clump, and the others split a group
FINEST_CELL, FINE_FEATURES = 0.01, 3  # sds, of the grid that finds clumps; wider with more features
COMPONENTS_PER_MOVE = 16  # at most one extra move for so many: one at a time would never finish

# Bimodal directions.
NOISY_FEATURES = 9  # with so many, noise in most can hide the groups in one
PURSUIT_ROWS, PURSUIT_FEATURES = 2000, 64  # at most
PURSUED_AXES, PURSUIT_STEPS = 4, 15
SMALLEST_SIDE = 0.05  # of the weight, on either side of a cut; less would find outliers
BIMODAL_GAIN = -0.05  # for each row; one Gaussian has -0.07, and two 3 sds apart about this

# Short runs, which are reviewed every few passes. Gains are on the rows searched.
REVIEW_PASSES = 3
MOST_REVIEWS = 20
# Where passes are costly, there are only so many reviews for each run that a round can afford.
REVIEWS_PER_RUN, FEWEST_REVIEWS = 40, 5
SAMPLED_REVIEWS_PER_RUN, FEWEST_SAMPLED_REVIEWS = 12, 2  # fewer: a sample is mostly overfitted
HORIZON = 8  # reviews: a run that would need more to catch up is dropped
TRUSTED_PLACE, RUNS_PER_PLACE = 3, 6  # the run to catch: the very first may be about to collapse
RANKING_TOL = 2e-3  # enough to rank maxima
SAME_MAXIMUM = 0.02  # enough to tell two apart

# Rounds of the search.
ROUND_WORK = 2**26  # for one pass of all a round's runs
FEWEST_STARTS, MOST_STARTS = 3, 32
BASE_STARTS = 10  # and one for each parameter: few parameters have few maxima
MOST_ROUNDS = 12
MOST_RIVALS = 3  # distinct maxima that are carried from round to round
EXTRA_PATIENCE_K = 2, 10  # a k above each allows one more round without a gain
FRESH_ONE_IN, DEGENERATE_FRESH_ONE_IN = 4, 2  # of a later round's starts; the rest move the best
AGREEING_FRACTION, FEWEST_AGREEING = 0.25, 4  # of the starts, to end the search early
NEEDED_GAIN = 0.1  # a component is needed if it gains this much for each of n / k rows
SLOW_STEPS = REVIEW_PASSES * MOST_REVIEWS  # a slower run's rivals were dropped before they showed

# Long rounds. Spare components flatten the likelihood, so the best run may take hundreds of steps.
LONG_ROUNDS, LONG_REVIEWS, LONG_HORIZON = 3, 150, 300
LONG_ROUND_WORK, FEWEST_AFFORDABLE = ROUND_WORK / 2, 16  # there is none if that buys fewer runs
LONG_BASE_STARTS, LONG_SQUARE_DIVISOR = 12, 3  # starts: the base plus parameters² / the divisor
MOST_LONG_STARTS = 384  # with 128, one seed in four missed a maximum that 4% of starts reach

# Subsamples of large data.
SAMPLE_WORK = 2**22  # for one pass
SMALLEST_SAMPLE, LARGEST_SAMPLE = 5000, 20_000
LARGE_MODEL_ROWS = 10  # times a row's work for each column: 20 rows to each number in a column
SAMPLED_ABOVE = 2  # times the sample's size; smaller data is searched whole
LABELLED_ROWS = 200  # of each known label, for certain: they decide which component is which
LEAST_GROWTH, MOST_GROWTH = 2, 8  # of the second sample
# A sample has chance clumps that all the rows do not, so a small component is charged what one can
# gain: this, and 1 for each of its parameters. Small is under both limits.
CLUMP_PENALTY = 8
SMALL_FRACTION, SMALL_ROWS = 0.3, 300  # of an equal weight; of the sample
SAMPLE_MARGIN, PARAMETERS_PER_MARGIN = 2, 10  # a sample can flatter a run by 2 + parameters / 10
# Down a tail, log-densities thin out about exponentially, and end within ten median depths.
UNEXPLAINED_ROWS = 400  # the rows of lowest density, among which a rare group would show
TAIL_DEPTHS, TAIL_EXCESS = 12, 20  # they are no tail if they pass so many by this much in all

# Regularising.
FEWEST_COLUMNS = 6  # with fewer, a component that has too few rows shows as spurious
# Rows for each column, in the average component and the smallest. With five, a covariance's errors
# cost a new row about 0.07 of log-density a column; with three, 0.16; near one, without limit.
AVERAGE_ROWS, SMALLEST_ROWS = 5, 3
# In a two-valued column, a variance under both outweighs the other columns.
FLAG_VARIANCE, FLAG_FRACTION = 1 / 24, 1 / 4  # of the squared step; of the column's variance
COMMON_ROWS = 5  # times (columns + 1): a sample cannot judge a component with fewer
EVIDENCE_PER_ROW, EVIDENCE_BASE_ROWS = 0.02, 500  # to displace a sound maximum: 10, and 0.02 a row
PSEUDO_ROW_GROWTH, MOST_PSEUDO_ROWS = (
    5,
    0.5,
)  # while they fail to stop a collapse; of a component's rows
FAR_LOG_DENSITY = 10  # for each column: further off, pseudo-rows would drag a component
LONE_ROWS, SCARCE_ROWS = 1.5, 2.5  # in one component and on average: too few, whatever the prior
SHRINKAGE_STEPS, SHRINKAGE_TOL = 50, 0.1  # to tune the shrinkage to a given start

# Screening the candidates of `select`.
FOLDS = 5
HELD_OUT_PRIOR = 0.01  # rows: a probability of zero would let one held-out row decide everything
SCREENING_FRESH, SCREENING_GROWN, SCREENING_REVIEWS = 3, 2, 6
ROUGH_TOL, PARAMETERS_PER_TOL = 0.1, 50  # the larger tells who is in contention
CONTENTION = 10.0  # within so much of the best, as BIC counts, a model could be preferred
FEWEST_CONTENDERS = 3
LARGE_MODEL = 500  # parameters: such a fit is costly enough to stop once it is hopeless
PACE_STEPS = 4  # over which its pace is measured
# Steps in which it must catch up. One more component than the leader has may be a true one, which
# is slow to come apart; further spare ones only crawl.
NEAR_HORIZON, FAR_HORIZON = 300, 10
