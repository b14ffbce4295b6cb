"""Finding repeated rows, by hashing their bits."""

import numpy as np
from numba.core import types

from .._utils import Array
from .jit import filled, given, kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@kernel(given(2, types.uint64, "A"), filled(1, types.int32), filled(1, types.int64))
def number(rows: Array, numbers: Array, firsts: Array) -> int:
    """Number the distinct rows as they appear, note where each first does, and count them."""
    bits, count = 10, 0
    slots, hashes = np.zeros(1 << bits, np.int32), np.empty(len(firsts), np.uint64)
    for t in range(len(rows)):
        code = np.uint64(0)
        for j in range(rows.shape[1]):
            code = (code ^ rows[t, j]) * _MIXER
            code ^= code >> np.uint64(32)
        code *= _MIXER
        slot = np.intp(code >> np.uint64(64 - bits))
        while slots[slot]:  # each holds a number plus one
            same = hashes[slots[slot] - 1] == code
            for j in range(rows.shape[1] - 1):  # the mixing is one to one, so the last follows
                same &= rows[firsts[slots[slot] - 1], j] == rows[t, j]
            if same:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot]:
            numbers[t] = slots[slot] - 1
            continue
        numbers[t], firsts[count], hashes[count] = count, t, code
        count += 1
        slots[slot] = count
        if 8 * count > len(slots):  # sparse slots keep the branches predictable
            bits += 2
            slots = np.zeros(1 << bits, np.int32)
            for known in range(count):
                slot = np.intp(hashes[known] >> np.uint64(64 - bits))
                while slots[slot]:
                    slot = (slot + 1) & (len(slots) - 1)
                slots[slot] = known + 1
    return count
