"""Running a symmetric alignment on many pairs at once, one pair in each SIMD lane."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from similarities.errors import InputError
from similarities.packing.ragged import Ragged

# Table cells for one call of compiled code: about a second at most, so that Ctrl-C is heard.
CELLS_PER_CALL = 500_000_000
# One pair cannot be split between calls, so it is limited to some seconds and some hundred MB.
MOST_CELLS = 1_000_000_000
MOST_LENGTH = 100_000


def align(
    kernel: Callable[..., np.ndarray],
    lanes: int,
    A: Ragged,
    B: Ragged,
    *parameters: Any,
    window: float = 1.0,
) -> np.ndarray:
    """Fill a block with ``kernel(*rows.arrays, *columns.arrays, *parameters)``.

    The kernel gives each column a lane, and does ``lanes`` neighboring columns at the price of
    the longest. So the columns are sorted by length, and the larger side is put there.
    """
    if len(B) < min(len(A), 4 * lanes) and len(A) * (-len(B) % lanes) > len(B) * (-len(A) % lanes):
        return align(kernel, lanes, B, A, *parameters, window=window).T
    result = np.empty((len(A), len(B)))
    if not result.size:
        return result
    cells = lanes * _cells(A, B, window)
    groups = max(1, CELLS_PER_CALL // max(1, cells))
    height = min(len(A), groups)
    width = lanes * (groups // height)
    order = np.argsort(B.lengths, kind="stable")
    for left in range(0, len(B), width):
        columns = order[left : left + width]
        for top in range(0, len(A), height):
            rows = slice(top, top + height)
            result[rows, columns] = kernel(*A[rows].arrays, *B[columns].arrays, *parameters)
    return result


def _cells(A: Ragged, B: Ragged, window: float) -> int:
    """A bound on the table cells of any one pair."""
    n, m = int(A.lengths.max()), int(B.lengths.max())
    longest, shortest = max(n, m), int(min(A.lengths.min(), B.lengths.min()))
    band = 2 * round(window * longest) + 1 + longest - shortest
    cells = min(n * m, min(n, m) * band) * math.prod(A.values.shape[1:])
    if longest > MOST_LENGTH or cells > MOST_CELLS:
        raise InputError(
            f"Sequences of lengths {n:,} and {m:,} are too long to align: the limits are a length "
            f"of {MOST_LENGTH:,} and {MOST_CELLS:,} table cells. Downsample series or narrow their "
            "window; for strings, use Spectrum."
        )
    return cells
