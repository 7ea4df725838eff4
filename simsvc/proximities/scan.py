"""Proving in one pass over a matrix that it is finite and symmetric."""

from functools import lru_cache

import numpy as np

from similarities.runtime.jit import REORDER, jit
from similarities.runtime.parallel import map_threads

CELLS = 2048
CELLS_PER_TASK = 1 << 21


def sample_cells(n: int, count: int = CELLS) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of off-diagonal cells: all of them, or a fixed random sample."""
    return _usual_sample(n) if count == CELLS else _sample(n, count)


@lru_cache(maxsize=4)
def _usual_sample(n: int) -> tuple[np.ndarray, np.ndarray]:
    return _sample(n, CELLS)


def _sample(n: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    if n * (n - 1) <= count:
        rows, columns = np.nonzero(~np.eye(n, dtype=bool))
        return rows, columns
    rng = np.random.default_rng(0)
    rows = rng.integers(n, size=count)
    return rows, (rows + rng.integers(1, n, size=count)) % n


def rounding(matrix: np.ndarray) -> tuple[float, float]:
    """The relative and the absolute difference between two cells that rounding explains."""
    relative = 1e-5 if matrix.dtype == np.float32 else 1e-6
    sizes = np.abs(matrix[sample_cells(len(matrix))])
    sizes = sizes[np.isfinite(sizes)]
    if not sizes.size:
        return relative, 0.0
    # A high quantile and not the maximum, or one huge cell would hide every typo.
    k = int(0.9 * (sizes.size - 1))
    # Most cells of a narrow kernel are next to zero, so there the diagonal sets the scale.
    diagonal = np.abs(matrix.diagonal())
    own = 1e-2 * float(diagonal.min()) if np.isfinite(diagonal).all() else 0.0
    return relative, relative * max(float(np.partition(sizes, k)[k]), own)


def is_plain(matrix: np.ndarray, n_jobs: int | None = -1) -> bool:
    """True if the square matrix is finite and symmetric; False asks for a closer look.

    Comparing cells with their mirror images reads columns, which is slow. Instead, compare Mv
    with Mᵀv for a random v (Freivalds' test): both come from one pass along the rows, a cell
    that is off by δ moves them apart by at least δ, and NaN and infinity spread into both.
    """
    n = len(matrix)
    if matrix.flags.f_contiguous:
        matrix = matrix.T
    rng = np.random.default_rng(0)
    probe = rng.uniform(1, 2, n) * rng.choice([-1.0, 1.0], n)
    step = 6 * max(CELLS_PER_TASK // (6 * n), 1)

    def products(start: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.ascontiguousarray(matrix[start : start + step]).view()
        rows.flags.writeable = False  # so that one compiled version serves read-only input too
        return _both_products(rows, probe, probe[start : start + step])

    parts = map_threads(products, range(0, n, step), n_jobs)
    with np.errstate(invalid="ignore", over="ignore"):
        gap = np.concatenate([right for right, _ in parts]) - sum(left for _, left in parts)
        return bool(np.abs(gap).max() <= rounding(matrix)[1])


@jit(fastmath=REORDER)
def _both_products(
    rows: np.ndarray, probe: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # Six rows at a time: the memory bus serves several streams faster than one. The last row
    # fills up the last group, with the factor zero.
    last = rows.shape[0] - 1
    right, left, factors = np.empty(last + 6), np.zeros(rows.shape[1]), np.zeros(last + 6)
    for i in range(last + 1):
        factors[i] = own[i]
    for i in range(0, last + 1, 6):
        r0, r1, r2 = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)]
        r3, r4, r5 = rows[min(i + 3, last)], rows[min(i + 4, last)], rows[min(i + 5, last)]
        f0, f1, f2, f3, f4, f5 = factors[i : i + 6]
        t0 = t1 = t2 = t3 = t4 = t5 = 0.0
        for j in range(rows.shape[1]):
            a, b, c, d, e, f, v = r0[j], r1[j], r2[j], r3[j], r4[j], r5[j], probe[j]
            t0, t1, t2 = t0 + a * v, t1 + b * v, t2 + c * v
            t3, t4, t5 = t3 + d * v, t4 + e * v, t5 + f * v
            left[j] += a * f0 + b * f1 + c * f2 + d * f3 + e * f4 + f * f5
        right[i], right[i + 1], right[i + 2] = t0, t1, t2
        right[i + 3], right[i + 4], right[i + 5] = t3, t4, t5
    return right[: last + 1], left
