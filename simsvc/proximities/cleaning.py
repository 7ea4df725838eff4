"""From the raw values of one measure or matrix to finite values of a known kind."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from similarities.matrix import Ids, ProximityMatrix, numbered, some
from similarities.triangles import mirror, triangle_filler
from simsvc.errors import InputError, Option, Wording, warn
from simsvc.proximities.block import Block
from simsvc.proximities.hits import Hits
from simsvc.proximities.implausible import warn_of_implausible
from simsvc.proximities.kind import SIMILARITY, Speaker, decide_kind
from simsvc.proximities.scan import is_plain, sample_cells, scan
from simsvc.proximities.symmetry import RULES, Asymmetry, measure_asymmetry

if TYPE_CHECKING:
    from similarities.ratings.completion import Completion

NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Cleaning:
    """The options that say how proximities are obtained and cleaned.

    ``normalize=None`` keeps the self-similarities where normalizing is possible and would change
    something. ``in_fold`` excuses an object whose only ratings are with held-out objects.
    ``speaker`` is who stated the kinds that are not "auto".
    """

    missing: str | float = "raise"
    normalize: bool | None = False
    n_jobs: int | None = -1
    seed: int = 0
    cache: Any = None
    in_fold: bool = False
    speaker: Speaker = "user"

    @property
    def absent_is_far(self) -> bool:
        return self.missing not in ("raise", "complete")


@dataclass(frozen=True)
class Findings:
    """What cleaning a training matrix came across."""

    asymmetry: Asymmetry
    missing_pairs: int
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Channel:
    """How the training values were cleaned, so that new rows are cleaned alike.

    Attributes
    ----------
    kind : "similarity" or "dissimilarity"
    directed : whether the two directions differed in training
    diagonal : the training self-similarities, if a view may normalize by them
    completion : fills the gaps in new rows, if gaps are allowed
    far : the value of an absent pair, if those are far
    """

    kind: str
    directed: bool = False
    diagonal: np.ndarray | None = None
    completion: "Completion | None" = None
    far: float | None = None

    @property
    def reads_all(self) -> bool:
        """Whether it needs all columns: to fill the gaps, or to see whether a row has any hit."""
        return self.completion is not None or self.far is not None

    def replay(
        self, block: Block, row_ids: Ids | None = None, column_ids: Ids | None = None
    ) -> Block:
        """Clean new rows. The IDs serve in messages."""
        forward, reverse, own = block
        if sparse.issparse(forward) and self.far is not None:
            refuse_non_finite(forward, row_ids, column_ids)
            other = (
                None if reverse is None else Hits.of(sparse.csr_array(reverse), self.far, forward)
            )
            forward, reverse = Hits.of(forward, self.far, reverse), other
        elif not isinstance(forward, Hits):
            forward, reverse = self._filled(forward, reverse, row_ids, column_ids)
        if self.diagonal is None:
            return Block(forward, reverse)
        if own is None:
            if np.ptp(self.diagonal) > 1e-6 * self.diagonal.max():
                raise InputError(
                    Option("normalize", True),
                    " divides by each object's similarity to itself, which new rows do not hold. "
                    "Pass ",
                    Option("self_similarity"),
                    Wording("="),
                    ", one value for each row.",
                )
            own = np.full(len(forward), self.diagonal[0])
        return Block(forward, reverse, positive(own, row_ids))

    def _filled(
        self, forward: Any, reverse: Any, row_ids: Ids | None, column_ids: Ids | None
    ) -> tuple[Any, Any]:
        """Both directions as arrays without gaps."""
        forward, reverse = (
            np.asarray(ProximityMatrix(v)) if sparse.issparse(v) else v for v in (forward, reverse)
        )
        if _finite(forward) and (reverse is None or _finite(reverse)):
            return forward, reverse
        named = row_ids is not None  # rows of a fold are not, and may have no rating in it
        row_ids = row_ids or numbered(len(forward))
        column_ids = column_ids or numbered(forward.shape[1])
        if reverse is not None:
            _refuse_infinity(reverse, row_ids, column_ids)
            forward = np.where(np.isnan(forward), reverse, forward)
        _refuse_infinity(forward, row_ids, column_ids)
        if self.far is not None:
            forward = np.nan_to_num(forward, nan=self.far)
        elif (gaps := np.isnan(forward)).any():
            if named or self.completion is None:
                _check_gaps(gaps, self.completion is not None, row_ids, column_ids, "cells")
            assert self.completion is not None
            forward = self.completion.fill(forward, allow_unrated=True).astype(
                forward.dtype, copy=False
            )
        return forward, None if reverse is None else np.where(np.isnan(reverse), forward, reverse)

    def keep(self, columns: np.ndarray) -> "Channel":
        """The same cleaning for rows that hold only these columns."""
        model = self.completion
        model = model and replace(model, mean=model.mean[columns], loadings=model.loadings[columns])
        diagonal = None if self.diagonal is None else self.diagonal[columns]
        return replace(self, diagonal=diagonal, completion=model)


class Cleaned(NamedTuple):
    """A square training matrix as it came and as it was cleaned, and how to clean new rows."""

    raw: np.ndarray
    block: Block
    channel: Channel
    findings: Findings


def clean(
    raw: np.ndarray, ids: Ids | None, kind: str, codes: np.ndarray | None, options: Cleaning
) -> Cleaned:
    """Clean a square training matrix. One that needs nothing is not copied."""
    matrix, missing = raw, options.missing
    notes: list[str] = []
    asymmetry, missing_pairs = Asymmetry(), 0
    plain = (extremes := scan(matrix, options.n_jobs)).plain
    if not plain:
        ids = ids or numbered(len(matrix))
        _refuse_infinity(matrix, ids, ids)
        matrix = _fill_from_mirror(matrix, notes)
        extremes = extremes if matrix is raw else scan(matrix, options.n_jobs)
        asymmetry = measure_asymmetry(matrix, ids)
        gaps = np.isnan(matrix)
        np.fill_diagonal(gaps, False)
        missing_pairs = int(gaps.sum()) // 2
        if missing_pairs and not (options.absent_is_far or options.in_fold):
            _check_gaps(gaps, missing == "complete", ids, ids, "pairs")
    if not (missing_pairs and options.absent_is_far):
        _check_variation(matrix)
    speaker = "settled" if options.in_fold else options.speaker
    kind, grounds = decide_kind(matrix, kind, codes, speaker)
    if grounds:
        notes.append(f"Taken for a {kind}, judging by {grounds}.")
    if speaker != "settled":
        warn_of_implausible(matrix, kind, extremes, ids)
    if not plain:
        matrix = _fill_diagonal(matrix, kind, notes)
    if kind == SIMILARITY and not matrix.diagonal().any() and matrix[0].max() > 0:
        notes.append("The diagonal is zero and was kept. If it is a placeholder, leave it blank.")

    completion, far = None, None
    if options.absent_is_far:
        far = far_value(missing, kind, np.nanmin(matrix), np.nanmax(matrix))
        if missing_pairs:
            matrix = np.nan_to_num(matrix, nan=far)
            notes.append(absent_note(missing_pairs, far))
    elif missing == "complete":
        if missing_pairs > NEARLY_ALL * len(matrix) * (len(matrix) - 1) / 2 and not options.in_fold:
            warn(
                f"Only {1 - 2 * missing_pairs / len(matrix) / (len(matrix) - 1):.1%} of the pairs "
                f"have a value, and completion takes the others to be like them. If pairs were "
                f"left out for being far apart, as in a hit list, use ",
                Option("missing", "far"),
                ".",
            )
        from similarities.ratings.completion import fit_completion

        filled, completion = fit_completion(
            (matrix + matrix.T) / 2, options.seed, allow_unrated=True
        )
        if missing_pairs:
            matrix = np.where(np.isnan(matrix), filled, matrix).astype(matrix.dtype, copy=False)
            notes.append(f"{missing_pairs} missing pairs were completed at rank {completion.rank}.")

    diagonal = self_similarities(matrix.diagonal(), kind, options, ids)
    directed = asymmetry.pairs > 0
    return Cleaned(
        raw,
        Block(matrix, matrix.T if directed else None, diagonal),
        Channel(kind, directed, diagonal, completion, far),
        Findings(asymmetry, missing_pairs, tuple(notes)),
    )


def far_value(missing: str | float, kind: str, low: float, high: float) -> float:
    """The value of an absent pair: a similarity of zero, or a little beyond the farthest."""
    if not isinstance(missing, str):
        return float(missing)
    step = 0.25 * float(high - min(low, 0)) or 1.0
    return float(high + step) if kind != SIMILARITY else 0.0 if low >= 0 else float(low - step)


def absent_note(count: int, far: float) -> str:
    return f"{count:,} pairs were absent, and count as far: {far:g}."


def self_similarities(
    own: np.ndarray, kind: str, options: Cleaning, ids: Ids | None
) -> np.ndarray | None:
    """The diagonal, if a view may normalize by it."""
    if options.normalize is None:
        useful = kind == SIMILARITY and own.min() > 0 and np.ptp(own) > 0.01 * own.max()
        return own.copy() if useful else None
    if options.normalize and kind != SIMILARITY:
        raise InputError(Option("normalize", True), " applies to similarities. Leave it off here.")
    return positive(own.copy(), ids) if options.normalize else None


def refuse_non_finite(
    stored: sparse.csr_array, row_ids: Ids | None, column_ids: Ids | None
) -> None:
    if (bad := np.flatnonzero(~np.isfinite(stored.data))).size:
        i, j = int(stored.indptr.searchsorted(bad[0], "right")) - 1, int(stored.indices[bad[0]])
        raise InputError(
            f"The sparse matrix stores {stored.data[bad[0]]} at ({row_ids[i] if row_ids else i}, "
            f"{column_ids[j] if column_ids else j}). Store a finite value, or nothing if the pair "
            f"is far."
        )


def restore_training_rows(matrix: Any, channel: Channel) -> Block:
    """The training matrix as new rows: it holds its own reverse direction and diagonal."""
    if sparse.issparse(matrix):
        return Block(matrix, matrix.T.tocsr(), matrix.diagonal())
    if not is_plain(matrix):
        matrix = _fill_diagonal(_fill_from_mirror(matrix, []), channel.kind, [])
    return Block(matrix, matrix.T if channel.directed else None, matrix.diagonal())


def warn_of_asymmetry(cleaned: Cleaned, treatment: str = "were averaged") -> None:
    """Say what becomes of the two directions, and where that matters most.

    The programs that write hit lists score each direction by itself, so that is no news.
    """
    asymmetry, n = cleaned.findings.asymmetry, cleaned.raw.shape[0]
    if asymmetry.pairs and cleaned.channel.far is None:
        warn(
            f"{asymmetry.pairs} of {n * (n - 1) // 2} pairs differ between the two directions "
            f"and {treatment}. Worst: {'; '.join(map(str, asymmetry.worst[:3]))}. Correct "
            "them, or choose how to combine them with ",
            Option("symmetrize", *RULES),
            ".",
        )


def _finite(values: np.ndarray) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return bool(np.isfinite(values.sum()))


def _fill_from_mirror(matrix: np.ndarray, notes: list[str]) -> np.ndarray:
    filler = triangle_filler(matrix)
    if filler is None and _finite(matrix):
        return matrix
    filled = mirror(matrix, filler)
    if filler is not None:
        notes.append(f"One triangle held only {filler:g}, so the other was mirrored.")
    elif count := int(np.isnan(matrix).sum() - np.isnan(filled).sum()):
        notes.append(f"{count} pairs were given in one direction only, and were mirrored.")
    return filled


def _fill_diagonal(matrix: np.ndarray, kind: str, notes: list[str]) -> np.ndarray:
    blank = np.flatnonzero(np.isnan(matrix.diagonal()))
    if not blank.size:
        return matrix
    if blank.size < len(matrix):
        value = np.nanmedian(matrix.diagonal())
    else:
        value = np.nanmax(matrix) if kind == SIMILARITY else min(np.nanmin(matrix), 0)
    notes.append(f"{blank.size} blank cells on the diagonal were set to {value:g}.")
    matrix = matrix.copy()
    matrix[blank, blank] = value
    return matrix


def _name_cells(mask: np.ndarray, row_ids: Ids, column_ids: Ids) -> str:
    rows, columns = np.unravel_index(np.flatnonzero(mask)[:5], mask.shape)
    cells = [f"({row_ids[i]}, {column_ids[j]})" for i, j in zip(rows, columns, strict=True)]
    return ", ".join(cells) + (", …" if mask.sum() > 5 else "")


def _refuse_infinity(values: np.ndarray, row_ids: Ids, column_ids: Ids) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        raise InputError(
            f"The matrix holds infinity at {_name_cells(infinite, row_ids, column_ids)}. "
            "Replace it by a finite value, or by NaN if the pair is missing."
        )


def _check_gaps(gaps: np.ndarray, allowed: bool, row_ids: Ids, column_ids: Ids, unit: str) -> None:
    empty = np.flatnonzero(gaps.sum(axis=1) >= gaps.shape[1] - (unit == "pairs"))
    if empty.size:
        raise InputError(
            f"No ratings at all (only NaN) for {some(row_ids[i] for i in empty)}. "
            "Rate each against some training objects, or leave it out. If absent pairs are far "
            "apart, as in a hit list, fit with ",
            Option("missing", "far"),
            ".",
        )
    if not allowed:
        listed = np.triu(gaps) if unit == "pairs" else gaps
        raise InputError(
            f"{listed.sum()} {unit} are missing (NaN): {_name_cells(listed, row_ids, column_ids)}. "
            "Fill them in, or fit with ",
            Option("missing", "complete"),
            " to have them estimated, which suits pairs that nobody rated, or with ",
            Option("missing", "far"),
            " if they were left out for being far apart, as in a hit list.",
        )


def _check_variation(matrix: np.ndarray) -> None:
    sample = matrix[sample_cells(len(matrix))]
    if np.fmax.reduce(sample) > np.fmin.reduce(sample):
        return
    low, high = np.nanmin(matrix), np.nanmax(matrix)
    if low == high and not (len(matrix) == 2 and np.isnan(matrix).any()):
        raise InputError(
            f"The matrix is constant: every value is {low:g}, so it tells no objects apart. "
            "Check the measure and its scale."
        )
    unequal = (matrix != np.fmax.reduce(sample)) & ~np.isnan(matrix)
    np.fill_diagonal(unequal, False)
    if len(matrix) > 3 and not unequal.any():
        warn(
            "All cells off the diagonal are equal, so nothing can be learned about new "
            "objects. Check the measure and its scale."
        )


def positive(own: np.ndarray, ids: Ids | None) -> np.ndarray:
    """Return these self-similarities, if values can be divided by their roots."""
    bad = np.flatnonzero(~(np.isfinite(own) & (own > 0)))
    if bad.size:
        raise InputError(
            f"Cannot normalize: the self-similarity of {some(ids[i] if ids else i for i in bad)} "
            "is not a positive number. Correct it, or leave ",
            Option("normalize"),
            " off.",
        )
    return own
