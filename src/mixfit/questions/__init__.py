"""What can be asked of a model alone: its quantiles, cutoffs, conditionals and outliers."""
