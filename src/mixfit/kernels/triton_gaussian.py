"""Triton kernels that take a block of rows to sums of features, on the tensor cores.

A float32 travels as two float16s, high and low, whose three larger products keep 22 bits. As on
the CPU, rows are walked in transposed tiles: features lie in memory as (tiles, F, TILE). Scratch
arrays are padded to whole spans, so only the rows themselves are loaded under a mask.
"""

import triton
import triton.language as tl
from triton.language import tensor

TILE = tl.constexpr(128)
SPAN = tl.constexpr(2048)  # rows summed in float32; spans are added in float64


@triton.jit(do_not_specialize=["n"])
def expand(
    values: tensor, n: tensor, row_stride: tensor, column_stride: tensor, origin: tensor,
    unit: tensor, left: tensor, right: tensor, z: tensor, high: tensor, low: tensor,
    D: tl.constexpr, F: tl.constexpr, COLUMNS: tl.constexpr, FEATURES: tl.constexpr,
) -> None:  # fmt: skip
    """Write a tile's features z[left] × z[right]. Column D stands for 1."""
    tile, lanes = tl.program_id(0), tl.arange(0, TILE)
    rows = tile.to(tl.int64) * TILE + lanes
    z += tile * D * TILE + lanes
    for start in range(0, D, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)[:, None]
        real = (columns < D) & (rows < n)
        x = tl.load(values + rows * row_stride + columns.to(tl.int64) * column_stride, real)
        shift = tl.load(origin + columns, columns < D)
        if x.dtype.primitive_bitwidth <= 32:
            shift = shift.to(tl.float32)
        scale = (1 / tl.load(unit + columns, columns < D)).to(shift.dtype)
        standard = tl.where(real, (x.to(shift.dtype) - shift) * scale, 0)
        tl.store(z + columns * TILE, standard, columns < D)
    tl.debug_barrier()
    for start in range(0, F, FEATURES):
        features = start + tl.arange(0, FEATURES)[:, None]
        i, j = tl.load(left + features), tl.load(right + features)
        product = tl.load(z + i * TILE, i < D, 1) * tl.load(z + j * TILE, j < D, 1)
        rounded, place = product.to(tl.float16), (tile * F + features) * TILE + lanes
        tl.store(high + place, rounded)
        tl.store(low + place, product - rounded.to(tl.float32))


@triton.jit
def densities(
    high: tensor, low: tensor, coefficients_high: tensor, coefficients_low: tensor,
    constants: tensor, relative: tensor, tops: tensor, masses: tensor, F: tl.constexpr,
    K: tl.constexpr, FEATURES: tl.constexpr, GROUP: tl.constexpr,
) -> None:  # fmt: skip
    """For a tile and a group of components: the top log-density, and densities relative to it."""
    tile, group = tl.program_id(0) // (K // GROUP), tl.program_id(0) % (K // GROUP)
    lanes, components = tl.arange(0, TILE), group * GROUP + tl.arange(0, GROUP)
    joint = tl.zeros((TILE, GROUP), tl.float32)
    for start in range(0, F, FEATURES):
        features = start + tl.arange(0, FEATURES)
        a = (tile * F + features) * TILE + lanes[:, None]
        b = components * F + features[:, None]
        a_high, b_high = tl.load(high + a), tl.load(coefficients_high + b)
        joint = tl.dot(tl.load(low + a), b_high, joint)
        joint = tl.dot(a_high, tl.load(coefficients_low + b), joint)
        joint = tl.dot(a_high, b_high, joint)
    joint += tl.load(constants + components)
    top = tl.max(joint, 1)
    shares = tl.exp(joint - top[:, None])
    tl.store(relative + (tile * TILE + lanes[:, None]) * K + components, shares)
    tl.store(tops + tl.program_id(0) * TILE + lanes, top)
    tl.store(masses + tl.program_id(0) * TILE + lanes, tl.sum(shares, 1))


@triton.jit(do_not_specialize=["n"])
def normalise(
    tops: tensor, masses: tensor, weights: tensor, n: tensor, scale: tl.float64, logliks: tensor,
    GROUPS: tl.constexpr,
) -> None:  # fmt: skip
    """Replace each top with the factor that turns its group's densities into responsibilities."""
    rows = tl.program_id(0) * SPAN + tl.arange(0, SPAN)
    first = rows // TILE * GROUPS * TILE + rows % TILE
    top, mass = tl.load(tops + first), tl.zeros((SPAN,), tl.float32)
    for group in range(1, GROUPS):
        top = tl.maximum(top, tl.load(tops + first + group * TILE))
    for group in range(GROUPS):
        place = first + group * TILE
        mass += tl.load(masses + place) * tl.exp(tl.load(tops + place) - top)
    weight = (rows < n).to(tl.float64) if weights is None else tl.load(weights + rows, rows < n, 0)
    factor = (weight * scale).to(tl.float32) / mass
    for group in range(GROUPS):
        place = first + group * TILE
        tl.store(tops + place, tl.exp(tl.load(tops + place) - top) * factor)
    tl.store(logliks + tl.program_id(0), tl.sum(weight * (top.to(tl.float64) + tl.log(mass))))


@triton.jit
def accumulate(
    high: tensor, low: tensor, relative: tensor, factors: tensor, sums: tensor, F: tl.constexpr,
    K: tl.constexpr, ROWS: tl.constexpr, FEATURES: tl.constexpr, GROUP: tl.constexpr,
) -> None:  # fmt: skip
    """Responsibilities times features over a span of rows: (K, F) sums, then K counts."""
    group, span = tl.program_id(1), tl.program_id(2)
    features = tl.program_id(0) * FEATURES + tl.arange(0, FEATURES)
    components, lanes = group * GROUP + tl.arange(0, GROUP), tl.arange(0, ROWS)
    total, count = tl.zeros((GROUP, FEATURES), tl.float32), tl.zeros((GROUP, 16), tl.float32)
    for step in range(SPAN // ROWS):
        start = span * SPAN + step * ROWS
        tile, within = start // TILE, tl.multiple_of(start % TILE, ROWS) + lanes
        shares = tl.load(relative + (start + lanes) * K + components[:, None])
        shares *= tl.load(factors + (tile * (K // GROUP) + group) * TILE + within)
        shares, place = shares.to(tl.float16), (tile * F + features) * TILE + within[:, None]
        total = tl.dot(shares, tl.load(low + place), total)
        total = tl.dot(shares, tl.load(high + place), total)
        # Counted by the same route, so that its rounding cancels in the means and variances.
        count = tl.dot(shares, tl.full((ROWS, 16), 1, tl.float16), count)
    sums += span * K * (F + 1)
    tl.store(sums + components[:, None] * F + features, total)
    if tl.program_id(0) == 0:
        tl.store(sums + K * F + components, tl.max(count, 1))


@triton.jit(do_not_specialize=["spans"])
def fold(
    sums: tensor, spans: tensor, totals: tensor, SIZE: tl.constexpr, SPANS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Add the spans' sums to `totals`, in float64 and in a fixed order."""
    columns = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    total = tl.zeros((SPANS, WIDTH), tl.float64)
    for start in range(0, spans, SPANS):
        span = start + tl.arange(0, SPANS)[:, None]
        total += tl.load(sums + span * SIZE + columns, (span < spans) & (columns < SIZE), 0)
    place = totals + columns
    tl.store(place, tl.load(place, columns < SIZE) + tl.sum(total, 0), columns < SIZE)
