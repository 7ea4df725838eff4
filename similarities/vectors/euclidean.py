"""Squared Euclidean distances at the speed of a matrix product, without its cancellation."""

import numpy as np

from similarities.objects import Prepared
from similarities.runtime.jit import REORDER, jit

# |a|² + |b|² − 2a·b errs by a few roundings of |a|² + |b|². A result below this share of that sum
# has lost too many digits, and is computed again from the differences.
TRUSTED_SHARE = {np.dtype(np.float32): 2.0**-6, np.dtype(np.float64): 2.0**-13}
# Below this share it may be nothing but rounding, as between an object and itself.
NOISE_SHARE = {np.dtype(np.float32): 2.0**-13, np.dtype(np.float64): 2.0**-40}


def squared_norms(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


def squared_distances(
    A: Prepared, B: Prepared, factor: float = 1.0, harmless: float = 0.0, floor: float = -np.inf
) -> np.ndarray:
    """Return ``factor * |a − b|²`` for vectors that come with their squared norms.

    Where ``|a|² + |b|²`` is at most ``harmless``, small distances need no relative accuracy.
    Equal vectors always give exactly zero. Results below ``floor`` become minus infinity.
    """
    dtype = np.result_type(A.parts[0], B.parts[0])
    (X, x_norms), (Y, y_norms) = _as_type(A, dtype), _as_type(B, dtype)
    U, V = X, Y
    if x_norms.max() + y_norms.max() > harmless:
        sample = Y[:: max(1, len(Y) // 16)]
        center = sample.mean(axis=0)
        if center @ center > 16 * squared_norms(sample - center).mean():  # far from the origin
            U, V = X - center, Y - center
            x_norms, y_norms = squared_norms(U), squared_norms(V)
    values = inner_products(U, V)
    limits = np.array([factor, floor, harmless, TRUSTED_SHARE[dtype], NOISE_SHARE[dtype]], dtype)
    _finish(values, _readonly(X), _readonly(Y), _readonly(x_norms), _readonly(y_norms), limits)
    return values


def inner_products(U: np.ndarray, V: np.ndarray) -> np.ndarray:
    # For U @ U.T NumPy picks another BLAS routine, whose last bits differ from those of a copy.
    if U.shape == V.shape and np.may_share_memory(U, V):
        V = V.copy()
    # For a few long rows against many, OpenBLAS is about a quarter faster the other way around.
    if 1 < len(U) <= 64 < len(V) and U.shape[1] >= 256:
        return np.ascontiguousarray((V @ U.T).T)
    return U @ V.T


def _as_type(vectors: Prepared, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    X, norms = vectors.parts
    if X.dtype == dtype:
        return X, norms
    X = X.astype(dtype)
    return X, squared_norms(X)


def _readonly(array: np.ndarray) -> np.ndarray:
    """One layout and one flag, so that Numba compiles once for each precision."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _is_small(values: np.ndarray, X: np.ndarray, *_: np.ndarray) -> bool:
    """Whether plain Python takes about a millisecond, where compiling would take a second."""
    return max(*values.shape, X.shape[1]) <= 32


@jit(_is_small, fastmath=REORDER)
def _finish(
    values: np.ndarray,
    X: np.ndarray,
    Y: np.ndarray,
    x_norms: np.ndarray,
    y_norms: np.ndarray,
    limits: np.ndarray,
) -> None:
    """Turn inner products into scaled squared distances, in place."""
    factor, floor, harmless, trusted, noise = limits[0], limits[1], limits[2], limits[3], limits[4]
    zero, lowest = values.dtype.type(0), values.dtype.type(-np.inf)
    for i in range(values.shape[0]):
        row, x, x_norm = values[i], X[i], x_norms[i]
        doubtful = False
        for j in range(len(row)):
            total = x_norm + y_norms[j]
            squared = total - (row[j] + row[j])
            keep = squared > total * (trusted if total > harmless else noise)
            doubtful |= not keep
            row[j] = squared if keep else zero
        if doubtful:
            for j in range(len(row)):
                if row[j] == zero:
                    y, squared = Y[j], zero
                    for k in range(len(x)):
                        squared += (x[k] - y[k]) * (x[k] - y[k])
                    row[j] = squared
        for j in range(len(row)):
            scaled = factor * row[j]
            row[j] = lowest if scaled < floor else scaled
