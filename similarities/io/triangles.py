"""Matrices of which one half is given."""

import math

import numpy as np

from similarities.errors import InputError, Option
from similarities.io import limits
from similarities.matrix import ProximityMatrix


def mirrored(matrix: ProximityMatrix) -> ProximityMatrix:
    """Fill in the other direction, in place, in each layer that gives no pair both ways."""
    if matrix.shape[0] != matrix.shape[1] or matrix.row_ids != matrix.column_ids:
        return matrix
    for layer in np.moveaxis(np.atleast_3d(matrix.values), 2, 0):
        absent = np.isnan(layer)
        if absent.sum() * 2 < layer.size - len(layer):
            continue
        given = ~absent
        np.fill_diagonal(given, False)
        # Without IDs, only a triangle shows that rows and columns are the same objects.
        one_sided = matrix.row_ids or not np.triu(given).any() or not np.tril(given).any()
        if one_sided and not (given & given.T).any():
            layer[given.T] = layer.T[given.T]
    return matrix


def from_triangle(values: np.ndarray, n: int, *, lower: bool, diagonal: bool) -> np.ndarray:
    """An n × n matrix from a triangle's values, row by row. Other cells are NaN."""
    limits.check_shape((n, n))
    result = np.full((n, n), np.nan)
    result[
        np.tri(n, k=diagonal - 1, dtype=bool) if lower else ~np.tri(n, k=-diagonal, dtype=bool)
    ] = values
    return result


def staircase(filled: np.ndarray) -> str | None:
    """How the filled cells form a triangle, if they do, ignoring blank rows and columns."""
    core = filled[filled.any(axis=1)][:, filled.any(axis=0)]
    m = len(core)
    if m < 2 or core.shape != (m, m) or core.sum() != m * (m + 1) // 2:
        return None
    lower = np.tri(m, dtype=bool)
    shapes = {"lower": lower, "upper": lower.T, "upper, flush left": lower[::-1]}
    return next((name for name, shape in shapes.items() if np.array_equal(core, shape)), None)


def has_plain_diagonal(square: np.ndarray) -> bool:
    """Whether the diagonal is one value, and the least or the greatest of all."""
    edge = np.diag(square)
    if np.isnan(edge).any() or np.ptp(edge):
        return False
    return edge[0] in (np.nanmin(square), np.nanmax(square))


def objects_in_condensed(size: int) -> int | None:
    n = (1 + math.isqrt(1 + 8 * size)) // 2
    return n if n > 1 and n * (n - 1) // 2 == size else None


def square_up(
    values: np.ndarray, filled: np.ndarray, n: int | None, diagonal: bool | None
) -> np.ndarray | None:
    """Place a triangle in a square of n objects, or return None if the cells are no triangle."""
    shape = staircase(filled)
    if shape is None:
        return None
    m, lower = int(filled.any(axis=1).sum()), shape == "lower"
    if n is not None:
        # Three filled cells are a triangle by chance too easily, unless they fit no other way.
        if n not in (m, m + 1) or (n == 2 and shape != "lower" and not filled[-1, -1]):
            return None
        return from_triangle(values[filled], n, lower=lower, diagonal=n == m)
    square = from_triangle(values[filled], m, lower=lower, diagonal=True)
    if diagonal is None and not has_plain_diagonal(square):
        cause = f"this triangle could hold {m} objects with their diagonal or {m + 1} without."
        raise InputError(cause, " Add IDs, or give ", Option("diagonal", True, False), ".")
    if diagonal is False:
        return from_triangle(values[filled], m + 1, lower=lower, diagonal=False)
    return square


def compares_with_itself(square: np.ndarray) -> bool:
    """Whether the rows of a square matrix are evidently the same objects as its columns."""
    edge = np.diag(square)
    if np.isnan(edge).all() or not (np.abs(square - square.T) > 1e-6 * np.abs(square)).any():
        return True
    extremes = np.fmin.reduce(square, axis=1), np.fmax.reduce(square, axis=1)
    return any((edge == extreme).mean() > 0.8 for extreme in extremes)
