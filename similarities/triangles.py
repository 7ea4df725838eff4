"""The one rule for a square matrix of which only one half was filled in."""

import numpy as np


def triangle_filler(matrix: np.ndarray) -> float | None:
    """The number that pads the unused half of a triangular matrix, or None if there is none."""
    n = len(matrix)
    for half in (matrix, matrix.T):
        filler = half[0, -1]
        if (filler == 0 or n > 3) and all((half[i, i + 1 :] == filler).all() for i in range(n)):
            other = half[np.tri(n, k=-1, dtype=bool)]
            return None if (other == filler).all() else float(filler)
    # Cross-validation may shuffle a triangle, which still leaves one zero in every pair.
    if n > 3 and ((matrix[0, 1:] == 0) | (matrix[1:, 0] == 0)).all():
        given = matrix != 0
        np.fill_diagonal(given, False)
        if not (given & given.T).any() and given.sum() > 0.4 * n * (n - 1):
            return 0.0
    return None


def mirror(matrix: np.ndarray, filler: float | None) -> np.ndarray:
    """A copy in which each blank or padded cell takes the value of its mirror image."""
    # A gap in a padded triangle stays a gap: its mirror image is only padding.
    return np.where(np.isnan(matrix) if filler is None else matrix == filler, matrix.T, matrix)


def unfold(matrix: np.ndarray) -> np.ndarray:
    """A mirrored copy if one triangle is all NaN or all padding; otherwise ``matrix`` itself."""
    n = len(matrix)
    if n < 2:
        return matrix
    if any(all(np.isnan(half[i, i + 1 :]).all() for i in range(n)) for half in (matrix, matrix.T)):
        return mirror(matrix, None)
    filler = triangle_filler(matrix)
    return matrix if filler is None else mirror(matrix, filler)
