"""The two directions of a pair: their differences, and rules for combining them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from similarities.matrix import Ids
from simsvc.proximities.hits import Hits
from simsvc.proximities.scan import rounding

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


def combine(forward: Any, reverse: Any, rule: str) -> Any:
    """One value for each pair. Without the reverse direction, the forward one stands."""
    if reverse is None:
        return forward
    if isinstance(forward, Hits):
        return forward.combined(reverse, rule)
    operation = {"min": np.minimum, "max": np.maximum}.get(rule, np.add)
    result = np.empty(forward.shape, np.result_type(forward, reverse))
    for start in range(0, forward.shape[1], TILE):  # in strips, as reverse is often a transpose
        strip = np.s_[:, start : start + TILE]
        operation(forward[strip], reverse[strip], out=result[strip])
    if operation is np.add:
        result *= 0.5
    return result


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
