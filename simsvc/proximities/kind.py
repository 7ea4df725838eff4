"""Telling similarities from dissimilarities.

The evidence counts in this order: the user, the statement of a file or a measure, a diagonal that
is really there, the labels. Where the labels clearly contradict the others, the user is asked.
"""

from typing import Literal, NamedTuple

import numpy as np

from simsvc.errors import InputError, Option, Wording, warn
from simsvc.proximities.scan import CELLS, sample_cells

SIMILARITY, DISSIMILARITY = "similarity", "dissimilarity"
OTHER = {SIMILARITY: DISSIMILARITY, DISSIMILARITY: SIMILARITY}
# The objects on which the labels are heard: few, more if in doubt, and many to decide alone.
LABEL_SAMPLES, BLANK_SAMPLE = (60, 300), 1000
# In standard deviations: what it takes to decide the kind, and to contradict other evidence.
DECIDES, CONTRADICTS = 2.5, 4.0

# Who stated a kind. A settled one was decided before, on more objects or better ones.
Speaker = Literal["user", "matrix", "measure", "settled"]
OPENINGS = {
    "user": "You stated",
    "matrix": Wording("The matrix, or the file that it came from, declares", "The file declares"),
    "measure": "The measure declares",
}


class Decided(NamedTuple):
    """A kind and, unless it was stated, what it was judged by."""

    kind: str
    grounds: str | None = None

    @property
    def notes(self) -> list[str]:
        return [f"Taken for a {self.kind}, judging by {self.grounds}."] if self.grounds else []


def decide_kind(
    matrix: np.ndarray, stated: str, codes: np.ndarray | None, speaker: Speaker = "user"
) -> Decided:
    """Decide the kind of a square matrix, in which NaN is an absent pair.

    ``codes`` are the classes, all zero if there are no labels. With None the result is a first
    guess, which a later call checks, and so nothing is warned of.
    """
    if stated != "auto" and (speaker == "settled" or codes is None):
        return Decided(stated)
    diagonal = matrix.diagonal().copy()  # each of its cells costs a trip to memory
    if np.isnan(diagonal).all():
        return _without_diagonal(matrix, stated, codes, speaker)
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
    constant = np.nanmin(diagonal) == np.nanmax(diagonal)
    opposed = by_diagonal == OTHER[kind]
    doubtful = opposed or (constant and (stated == "auto" or speaker == "matrix"))
    if doubtful and codes is not None and codes.any():
        _hold_against_labels(matrix, kind, codes, speaker if stated != "auto" else None, opposed)
    return Decided(kind, "the diagonal" if stated == "auto" else None)


def _hold_against_labels(
    matrix: np.ndarray, kind: str, codes: np.ndarray, speaker: Speaker | None, opposed: bool
) -> None:
    """``opposed`` says that the diagonal speaks against this kind, too."""
    for most in LABEL_SAMPLES:
        support = _label_evidence(matrix, codes, most) * (1 if kind == SIMILARITY else -1)
        if support > CONTRADICTS or len(codes) <= most:
            break
    if support < -CONTRADICTS:
        raise InputError(*_contradiction(kind, speaker))
    if opposed and speaker and support < DECIDES:
        warn(
            OPENINGS[speaker],
            f" a {kind}, but the diagonal is that of a {OTHER[kind]}, and the labels do not settle "
            "it. ",
            *_change(OTHER[kind], speaker),
            ", or set the diagonal to NaN if it is a placeholder.",
        )


def _without_diagonal(
    matrix: np.ndarray, stated: str, codes: np.ndarray | None, speaker: Speaker
) -> Decided:
    evidence = 0.0 if codes is None else _label_evidence(matrix, codes, BLANK_SAMPLE)
    by_labels = SIMILARITY if evidence > 0 else DISSIMILARITY
    if stated != "auto":
        if by_labels != stated and abs(evidence) > CONTRADICTS:
            if speaker != "user":
                raise InputError(*_contradiction(stated, speaker))
            warn(*_contradiction(stated, speaker))
        return Decided(stated)
    if abs(evidence) > DECIDES:
        return Decided(by_labels, "the labels")
    guess = _diagonal_kind(matrix, np.zeros(len(matrix))) or DISSIMILARITY
    if codes is not None:
        warn(
            "The diagonal is blank and the labels, if any, do not tell what the values are. So "
            f"they were taken for a {guess}, where "
            f"{'small' if guess == DISSIMILARITY else 'large'} means alike. State which they are: ",
            Option("kind", SIMILARITY, DISSIMILARITY),
            ".",
        )
    return Decided(guess, "nothing but the sign of the values")


def _contradiction(kind: str, speaker: Speaker | None) -> tuple[object, ...]:
    insist = ", or ", Option("kind", kind), " if that is really so"
    return (
        OPENINGS[speaker] if speaker else "The diagonal suggests",
        f" a {kind}, but then objects would be least like their own class: the labels say that "
        f"this is a {OTHER[kind]}. ",
        *_change(OTHER[kind], speaker),
        *(insist if speaker in (None, "matrix") else ()),
        ".",
    )


def _change(kind: str, speaker: Speaker | None) -> tuple[object, ...]:
    if speaker == "measure":
        return (f"Give the measure the kind {kind!r}",)
    return "Pass ", Option("kind", kind)


def _diagonal_kind(matrix: np.ndarray, diagonal: np.ndarray) -> str | None:
    """An object is more like itself than like others."""
    if (blank := np.isnan(diagonal)).any():
        diagonal = np.where(blank, np.median(diagonal[~blank]), diagonal)
    for count in (CELLS, 1 << 22):  # look further only if the first sample is all ties and gaps
        i, j = sample_cells.__wrapped__(len(matrix), count)  # too large to keep
        lead = (diagonal[i] + diagonal[j]) / 2 - matrix[i, j]
        above, below = np.count_nonzero(lead > 0), np.count_nonzero(lead < 0)
        if above + below:
            break
    if above > 2 * below:
        return SIMILARITY
    return DISSIMILARITY if below > 2 * above else None


def _label_evidence(matrix: np.ndarray, codes: np.ndarray, most: int) -> float:
    """By how many standard deviations values are larger within classes than between them.

    All pairs are heard first, as the nearest neighbors may mislead where whole classes do not.
    The neighbors speak where the classes are too finely interleaved for that.
    """
    chosen = _with_classmates(codes, most)
    values = matrix[np.ix_(chosen, chosen)]
    np.fill_diagonal(values, np.nan)
    same = codes[chosen, None] == codes[chosen]
    by_pairs = _pair_evidence(values, same)
    if abs(by_pairs) > CONTRADICTS:
        return by_pairs
    return max(by_pairs, _neighbor_evidence(values, same), key=abs)


def _with_classmates(codes: np.ndarray, most: int) -> np.ndarray:
    """Random objects, each with another of its class, however small the classes are."""
    if len(codes) <= most:
        return np.arange(len(codes))
    rng = np.random.default_rng(0)
    order = np.argsort(codes + rng.random(len(codes)))
    drawn = rng.choice(len(codes) - 1, most // 2, replace=False)
    return np.union1d(order[drawn], order[drawn + 1])


def _pair_evidence(values: np.ndarray, same: np.ndarray) -> float:
    """Mantel's statistic between lying above the median and sharing a class."""
    given = ~np.isnan(values)
    if not (cells := values[given]).size:
        return 0.0
    middle = np.median(cells[:: len(cells) // CELLS + 1])
    sides = (values > middle).astype(np.float32) - (values < middle)
    # An object that is near to all others, or far from all, says nothing about the kind.
    for axis in (0, 1):
        sums, counts = sides.sum(axis, keepdims=True), given.sum(axis, keepdims=True)
        sides -= given * (sums / np.maximum(counts, 1)).astype(np.float32)
    share = np.count_nonzero(same & given) / len(cells)
    spread = np.sqrt(2 * share * (1 - share) * np.square(sides).sum())
    return float((sides * same).sum() / spread) if spread > 1e-3 else 0.0


def _neighbor_evidence(values: np.ndarray, same: np.ndarray) -> float:
    """The same from each object's largest and smallest value."""
    # Chance is the share of the neighbor's class, as one outlier may be farthest from all.
    excess = same - same.mean(axis=0)

    def agreement(extreme: np.ufunc) -> float:
        ties = values == extreme.reduce(values, axis=1, keepdims=True)
        return float(np.mean((ties * excess).sum(axis=1) / np.maximum(ties.sum(axis=1), 1)))

    largest, smallest = agreement(np.fmax), agreement(np.fmin)
    clear = max(0.15, 2.4 / np.sqrt(len(values)))
    # In matched pairs the nearest neighbor is of the other class, so that alone proves nothing.
    if max(largest, smallest) < clear / 2:
        return 0.0
    return CONTRADICTS * (largest - smallest) / clear
