"""The two directions of a pair: triangles, differences, and rules for combining them."""

from dataclasses import dataclass

import numpy as np

from similarities.matrix import Ids
from simsvc.kernel.scan import rounding

RULES = ("mean", "min", "max")
TILE = 256
WORST = 5


@dataclass(frozen=True)
class Cell:
    """A pair whose two directions differ."""

    row: str
    column: str
    forward: float
    reverse: float

    def __str__(self) -> str:
        return (
            f"{self.row}→{self.column} is {self.forward:.7g}, "
            f"{self.column}→{self.row} is {self.reverse:.7g}"
        )


@dataclass(frozen=True)
class Asymmetry:
    """How many pairs differ by more than rounding, ‖M − Mᵀ‖ / ‖M + Mᵀ‖, and the worst pairs."""

    pairs: int = 0
    size: float = 0.0
    worst: tuple[Cell, ...] = ()


def combine(forward: np.ndarray, reverse: np.ndarray | None, rule: str) -> np.ndarray:
    """One value for each pair. Without the reverse direction, the forward one stands."""
    if reverse is None:
        return forward
    operation = {"min": np.minimum, "max": np.maximum}.get(rule, np.add)
    result = np.empty(forward.shape, np.result_type(forward, reverse))
    for start in range(0, forward.shape[1], TILE):  # in strips, as reverse is often a transpose
        strip = np.s_[:, start : start + TILE]
        operation(forward[strip], reverse[strip], out=result[strip])
    if operation is np.add:
        result *= 0.5
    return result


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


def measure_asymmetry(matrix: np.ndarray, ids: Ids) -> Asymmetry:
    """Compare every cell with its mirror image. Gaps count as equal."""
    relative, absolute = rounding(matrix)
    pairs, odd, even = 0, 0.0, 0.0
    worst: list[tuple[float, int, int]] = []
    for start in range(0, len(matrix), TILE):
        strip = np.s_[start : start + TILE, start:]
        forward, reverse = matrix[strip], np.ascontiguousarray(matrix.T[strip])
        gap = np.triu(np.abs(forward - reverse), 1)
        gap[~(gap > absolute + relative * np.minimum(np.abs(forward), np.abs(reverse)))] = 0
        pairs += int(np.count_nonzero(gap))
        odd += float(np.square(gap, dtype=float).sum())
        even += float(np.nansum(np.square(np.triu(forward + reverse, 1), dtype=float)))
        for _ in range(WORST):
            i, j = np.unravel_index(gap.argmax(), gap.shape)
            if gap[i, j] > 0:
                worst.append((-float(gap[i, j]), start + int(i), start + int(j)))
                gap[i, j] = 0
    cells = tuple(
        Cell(ids[i], ids[j], float(matrix[i, j]), float(matrix[j, i]))
        for _, i, j in sorted(worst)[:WORST]
    )
    return Asymmetry(pairs, (odd / max(even, odd)) ** 0.5 if pairs else 0.0, cells)
