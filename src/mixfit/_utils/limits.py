"""The largest problems that are taken on. Each is checked before any memory is asked for."""

from .errors import DataError

MOST_COLUMNS = 20_000
LARGEST = 1e150  # of a value: squares, and sums of squares, must not overflow
MOST_COMPONENTS = 20_000
MOST_CANDIDATES = 5_000
MOST_LEVELS = 2_000
MOST_NUMBERS = 2**25  # in one model; a fit holds some dozens of copies
MOST_CELLS = 2**31  # in an array that is made at once: drawn rows, or a model matrix
MOST_MODEL_BYTES = 2**30
MOST_MODEL_DEPTH = 16


def require_room(numbers: int, family: str, k: int, structured: bool) -> None:
    remedy = "use fewer columns or components" + (", or covariance='diag'" if structured else "")
    require(numbers, MOST_NUMBERS, f"the numbers in a {family} mixture with k = {k}", remedy)


def require(count: float, most: int, what: str, remedy: str = "") -> None:
    if count > most:
        message = f"{what}: {count:,.0f} is past the limit of {most:,}"
        raise DataError(f"{message}; {remedy}" if remedy else message)
