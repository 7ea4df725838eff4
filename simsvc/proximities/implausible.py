"""Naming the cells of a training matrix that can hardly be proximities.

A matrix is judged by its extremes, its diagonal and a sample. Only a suspect one is read again.
"""

import re

import numpy as np

from similarities.matrix import Ids, numbered
from simsvc.errors import Option, Wording, warn
from simsvc.proximities.kind import SIMILARITY
from simsvc.proximities.scan import Scan, sample_cells

# What people type for a missing value.
CODE = re.compile(r"-1|-?9+")
# Among fewer objects, any value may stand alone.
FEWEST = 10
# How far an extreme lies from all other values, in units of their range: a code, or any number.
CODE_GAP, ANY_GAP = 0.99, 5.0
REMEDY = (
    "Correct such cells. If they stand for missing pairs, ",
    Wording("set them to NaN", "leave them blank"),
    " and fit with ",
    Option("missing", "complete", "far"),
    ".",
)


def warn_of_implausible(matrix: np.ndarray, kind: str, extremes: Scan, ids: Ids | None) -> None:
    """Warn of missing-value codes, negative distances, and cells at odds with the diagonal."""
    # In these units, small is near for both kinds.
    sign = -1 if kind == SIMILARITY else 1
    sample = sign * matrix[sample_cells(len(matrix))].astype(float)
    sample, own = np.sort(sample[~np.isnan(sample)]), sign * matrix.diagonal().astype(float)
    if not sample.size:
        return
    nearest, farthest = sorted([sign * extremes.lowest, sign * extremes.highest])
    typical, known = sample[len(sample) // 2], np.sort(own[~np.isnan(own)])

    def name(mask: np.ndarray, what: str) -> None:
        np.fill_diagonal(mask, False)
        warn(f"{_cells(matrix, mask, ids)} {what}. ", *REMEDY)

    if known.size and (odd := _odd_diagonal(own, known, typical, sign)).size:
        names = ids or numbered(len(matrix))
        listed = ", ".join(f"{matrix[i, i]:g} for {names[i]!r}" for i in odd[:5])
        warn(
            f"The diagonal holds {listed}{', …' * (len(odd) > 5)}, but the usual {kind} of an "
            f"object to itself is {sign * known[len(known) // 2] + 0:g}. Correct it, or ",
            Wording("set it to NaN.", "leave it blank."),
        )
        known = np.setdiff1d(known, own[odd])

    # No pair is nearer than every object is to itself, and no distance is negative.
    floor = known[0] if known.size else 0.0 if sign > 0 else -np.inf
    limit = min(floor, 0.0) - 1e-3 * abs(typical) if sign > 0 else floor - 0.1 * (typical - floor)
    if nearest < limit and (sign > 0 or typical > floor) and np.mean(sample < limit) < 0.4:
        beyond = "is above every object's similarity to itself"
        below = "is negative" if floor >= 0 else "is below every object's distance to itself"
        name(matrix < limit if sign > 0 else matrix > -limit, below if sign > 0 else beyond)
        return
    for extreme in (farthest, nearest)[: 1 if known.size else 2]:
        if len(matrix) >= FEWEST and _stands_alone(sign * extreme, sign * sample, sign * known):
            rest = matrix[~np.isnan(matrix)]
            if _stands_alone(sign * extreme, rest, sign * known):
                name(matrix == sign * extreme, "lies far from all other values, as a code would")


def _odd_diagonal(own: np.ndarray, known: np.ndarray, typical: float, sign: int) -> np.ndarray:
    """The few cells that are negative, or that stray far from an otherwise constant diagonal."""
    usual = known[len(known) // 2]
    slack = abs(typical - usual)
    odd = (sign * own < -1e-3 * slack) & (sign * usual >= 0)
    if np.mean(known == usual) >= 0.8 and slack:
        odd |= np.abs(own - usual) > slack
    return np.flatnonzero(odd & (odd.mean() <= 0.2))


def _stands_alone(extreme: float, values: np.ndarray, diagonal: np.ndarray) -> bool:
    rest = values[values != extreme]
    if not rest.size or (low := rest.min()) == (high := rest.max()):
        return False
    low, high = diagonal.min(initial=low), diagonal.max(initial=high)
    gap = max(low - extreme, extreme - high) / (high - low)
    if CODE.fullmatch(f"{extreme:.15g}"):
        return bool(gap > CODE_GAP)
    return bool(gap > ANY_GAP and len(rest) > 0.9 * len(values))


def _cells(matrix: np.ndarray, mask: np.ndarray, ids: Ids | None) -> str:
    """The first few pairs of a mask, with their values, as the subject of a sentence."""
    names = ids or numbered(len(matrix))
    rows, columns = np.nonzero(np.triu(mask | mask.T))
    listed = ", ".join(
        f"{matrix[i, j] if mask[i, j] else matrix[j, i]:g} at ({names[i]}, {names[j]})"
        for i, j in zip(rows[:5], columns[:5], strict=True)
    )
    return f"The value {listed}" + (
        f", and that of {len(rows) - 5:,} more pairs," * (len(rows) > 5)
    )
