"""Telling similarities from dissimilarities."""

import numpy as np

from simsvc.errors import InputError, Option, warn
from simsvc.proximities.scan import CELLS, sample_cells

SIMILARITY, DISSIMILARITY = "similarity", "dissimilarity"
LABEL_SAMPLE = 300


def decide_kind(matrix: np.ndarray, stated: str, codes: np.ndarray | None) -> str:
    """Return the stated kind or the diagonal's, unless the labels clearly contradict it."""
    diagonal = matrix.diagonal().copy()  # each of its cells costs a trip to memory
    by_diagonal = _diagonal_kind(matrix, diagonal)
    kind = by_diagonal if stated == "auto" else stated
    if kind is None:
        raise InputError(
            "The diagonal is neither above nor below the other cells, so it does not tell "
            "similarities from dissimilarities. State which they are: ",
            Option("kind", SIMILARITY, DISSIMILARITY),
            ".",
        )
    # A constant diagonal may be a placeholder, and a stated kind may be a slip.
    constant = stated == "auto" and np.ptp(np.nan_to_num(diagonal)) == 0
    doubtful = constant or by_diagonal not in (kind, None)
    if not doubtful or codes is None or not codes.any():
        return kind
    other = SIMILARITY if kind == DISSIMILARITY else DISSIMILARITY
    nearest, farthest = _agreements(matrix, kind, codes)
    clear = max(0.15, 2.4 / np.sqrt(min(len(matrix), LABEL_SAMPLE)))
    # In matched pairs the nearest neighbor is of the other class, so that alone proves nothing.
    if farthest - nearest > clear and farthest > clear / 2:
        source = "The diagonal suggests" if stated == "auto" else "You stated"
        instead = (
            (Option("kind", kind), " if that is really so")
            if stated == "auto"
            else ("leave ", Option("kind", "auto"))
        )
        raise InputError(
            f"{source} a {kind}, but then objects would be least like their own class: "
            f"the labels say that this is a {other}. Pass ",
            Option("kind", other),
            ", or ",
            *instead,
            ".",
        )
    if stated != "auto" and nearest - farthest < 0.1 and not np.isnan(diagonal).all():
        warn(
            f"You stated a {kind}, but the diagonal is that of a {other}, and the labels do not "
            f"settle it. Pass ",
            Option("kind", other),
            ", or set the diagonal to NaN if it is a placeholder.",
        )
    return kind


def _diagonal_kind(matrix: np.ndarray, diagonal: np.ndarray) -> str | None:
    """An object is more like itself than like others. A blank diagonal counts as zero."""
    if (blank := np.isnan(diagonal)).any():
        diagonal = np.where(blank, 0.0 if blank.all() else np.median(diagonal[~blank]), diagonal)
    for count in (CELLS, 1 << 22):  # look further only if the first sample is all ties and gaps
        i, j = sample_cells(len(matrix), count)
        lead = (diagonal[i] + diagonal[j]) / 2 - matrix[i, j]
        above, below = np.count_nonzero(lead > 0), np.count_nonzero(lead < 0)
        if above + below:
            break
    if above > 2 * below:
        return SIMILARITY
    return DISSIMILARITY if below > 2 * above else None


def _agreements(matrix: np.ndarray, kind: str, codes: np.ndarray) -> tuple[float, float]:
    """How often, beyond chance, the nearest and the farthest neighbor share an object's class."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(matrix))[:LABEL_SAMPLE])
    nearness = matrix[np.ix_(chosen, chosen)] * (1 if kind == SIMILARITY else -1)
    np.fill_diagonal(nearness, np.nan)
    same = codes[chosen, None] == codes[chosen]
    # Chance is the share of the neighbor's class, as one outlier may be farthest from all.
    excess = same - same.mean(axis=0)

    def agreement(extreme: np.ufunc) -> float:
        ties = nearness == extreme.reduce(nearness, axis=1, keepdims=True)
        return float(np.mean((ties * excess).sum(axis=1) / np.maximum(ties.sum(axis=1), 1)))

    return agreement(np.fmax), agreement(np.fmin)
