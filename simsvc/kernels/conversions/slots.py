"""Placing many numbers among a few sorted ones."""

import numpy as np

from similarities.runtime.jit import jit

# Up to this many numbers, NumPy's search costs too little to call for the compiler.
BRIEF = 65_000


def slots(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """2i for a key just below the i-th of the distinct, ascending values; 2i + 1 for one on it."""
    if keys.size > BRIEF:
        return _slots(values.astype(float), np.ravel(keys)).reshape(keys.shape)
    below = values.searchsorted(keys)
    return 2 * below + (values.take(below, mode="clip") == keys)


@jit()
def _slots(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Bisect for many keys in step and without branches, which NumPy's search mispredicts."""
    found, last = np.zeros(keys.size, np.uint32), values.size - 1
    for start in range(0, keys.size, 256):
        part, places, size = keys[start : start + 256], found[start : start + 256], values.size
        while size > 1:
            half = size // 2
            ahead = values[half - 1 :]
            for t in range(part.size):
                places[t] += half * (ahead[places[t]] < part[t])
            size -= half
        for t in range(part.size):
            below = places[t] + (values[places[t]] < part[t])
            places[t] = 2 * below + (values[min(below, last)] == part[t])
    return found
