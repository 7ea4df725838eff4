"""Recognizing a precomputed block that cannot be new objects × training objects."""

from dataclasses import dataclass

import numpy as np

from similarities.triangles import triangle_filler
from simsvc.errors import InputError, Option, Wording
from simsvc.proximities.kind import DISSIMILARITY
from simsvc.proximities.scan import sample_cells

OVERRIDE = "If the block is right as it is, use ", Option("check_rows", False), "."
PROFILE_ROWS, SKETCH_ROWS = 32, 8


@dataclass(frozen=True, eq=False)
class Guard:
    """A sketch of the training matrix.

    Attributes
    ----------
    low, median, high : of the cells off the diagonal
    diagonal : the lowest and the highest cell on it
    edges : its first and last row, then its first and last column, as they were given
    profile : its column means, from a sample of rows
    filler : the number that padded its unused triangle, and how common that number really is
    sketch : a few of its rows
    """

    low: float
    median: float
    high: float
    diagonal: tuple[float, float]
    edges: np.ndarray
    profile: np.ndarray
    filler: tuple[float, float] | None = None
    sketch: np.ndarray | None = None

    def is_training_matrix(self, block: np.ndarray) -> bool:
        """Whether the block begins and ends as the training matrix did, along both axes."""
        return block.shape == (len(self.profile),) * 2 and np.allclose(
            _edges(block), self.edges, rtol=1e-5, atol=self._slack, equal_nan=True
        )

    def check(self, block: np.ndarray, kind: str, by_position: bool, strangers: bool) -> None:
        """Refuse what is plainly wrong. Columns found by ID need no check of their layout.

        If ``strangers`` are expected, rows may be as far from the training objects as they like.
        """
        rows = block[:: max(len(block) // 200, 1)]
        sample = rows[np.isfinite(rows)]
        if not sample.size:
            return
        if self.filler and np.mean(sample == self.filler[0]) > 2 * self.filler[1] + 0.1:
            raise InputError(
                f"The training matrix was a triangle padded with {self.filler[0]:g}, and these "
                f"rows hold that padding too. Mirror the matrix before you slice it. ",
                *OVERRIDE,
            )
        farther = (np.median(sample) > self.median) == (kind == DISSIMILARITY)
        if not (strangers and farther) and self._off_scale(rows, sample, kind):
            raise InputError(
                f"These rows are on another scale than the training matrix: they run from "
                f"{sample.min():.3g} to {sample.max():.3g}, and it ran from {self.low:.3g} to "
                f"{self.high:.3g}. Pass the same raw {kind} values as to fit, in the same units "
                f"and with the same conversion, if any. ",
                *OVERRIDE,
            )
        if by_position and block.shape[0] == block.shape[1] > 3:
            self._check_layout(block)

    def check_columns(self, block: np.ndarray, required: np.ndarray) -> None:
        """Refuse a block of the first training objects that should be of the required ones.

        A new row is close to a combination of training rows, but only on the right columns.
        """
        columns = np.arange(0, len(required), len(required) // 200 + 1)
        rows = block[:: len(block) // 50 + 1, columns]
        if (sketch := self.sketch) is None or len(columns) < 12 or not np.isfinite(rows).all():
            return

        def misfit(training_objects: np.ndarray) -> float:
            basis = sketch[: len(columns) // 4, training_objects].T
            basis, centered = basis - basis.mean(axis=0), rows.T - rows.mean(axis=1)
            fitted = basis @ np.linalg.lstsq(basis, centered, rcond=None)[0]
            shares = np.square(centered - fitted).sum(axis=0) + 1e-6 * np.square(centered).sum(
                axis=0
            )
            return float(np.log(shares + np.finfo(float).tiny).mean())

        if misfit(required[columns]) - misfit(columns) > 0.15 + (4 + 20 / len(rows)) / len(columns):
            raise InputError(
                f"These {len(required)} columns look like those of the first {len(required)} "
                "training objects. Pass a column for every training object, or exactly those ",
                Wording("in required_objects_. ", "that fit listed. "),
                *OVERRIDE,
            )

    @property
    def _slack(self) -> float:
        return 1e-5 * (self.high - self.low)

    def _off_scale(self, rows: np.ndarray, sample: np.ndarray, kind: str) -> bool:
        n, many = len(self.profile), len(rows) >= 5
        low, high = min(self.low, self.diagonal[0]), max(self.high, self.diagonal[1])
        # A few objects may really be outliers, and a few training objects show little range.
        room = (high - low) * (1.5 if many else 4 * max(1, 60 / n))
        floor = low - room if many or kind == DISSIMILARITY else min(low - room, 0)
        if not floor <= np.median(sample) <= high + room:
            return True
        if sample.size < 5 or n < 10:
            return False
        if self._too_close(rows, kind):
            return True
        # In a heavy-tailed matrix, whole rows lie orders of magnitude below the median.
        vanishing = np.abs(sample).max() < abs(self.median) / 3 and self.high < 1e3 * abs(
            self.median
        )
        return bool(kind != DISSIMILARITY and many and n >= 20 and vanishing)

    def _too_close(self, rows: np.ndarray, kind: str) -> bool:
        """Whether the rows are closer to all training objects than any object can be.

        In a metric or a kernel's space, the mean distance from any point to the training objects
        is at least half of their mean distance from one another. Distances in place of a
        kernel often break this, even if they run over the same range.
        """
        origin, sign = self.diagonal[0], 1 if kind == DISSIMILARITY else -1
        typical = min(sign * (self.median - origin), sign * (self.profile.mean() - origin))
        level = self.diagonal[1] - origin <= 1e-3 * typical
        if not (level and typical > 0 and np.isfinite(rows).all()):
            return False
        gaps, many = sign * (rows - origin), len(rows) >= 5
        if rows.shape[1] != len(self.profile):  # the bound does not hold for chosen columns
            return bool(many and rows.shape[1] >= 10 and gaps.max() < typical / 5)
        if gaps.mean() < typical * (0.45 if many else 0.25):
            return True
        # Short of that bound, central objects are at least close to the central training objects.
        plenty = len(rows) >= 10 and len(self.profile) >= 30
        return bool(
            plenty and gaps.mean() < 0.7 * typical and self._match(rows.mean(axis=0)) < -0.5
        )

    def _match(self, means: np.ndarray) -> float:
        """The rank correlation with the training column means; NaN if either is constant.

        Ranks keep one huge cell on each side from passing for a match.
        """
        ranks = [np.sort(values).searchsorted(values) for values in (self.profile, means)]
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(np.corrcoef(ranks[0], ranks[1])[0, 1])

    def _check_layout(self, block: np.ndarray) -> None:
        n = len(block)
        if n == len(self.profile) and self._is_symmetrized_training_matrix(block):
            return
        i, j = sample_cells(n)
        cells, mirrored, diagonal = block[i, j], block[j, i], block.diagonal()
        # Cells of the commonest value, such as the zeros of a narrow kernel, agree by chance.
        telling = np.fmax(*np.abs([cells - self.median, mirrored - self.median])) > self._slack
        agree = np.isclose(cells, mirrored, rtol=1e-4, atol=0)[telling]
        symmetric = len(np.unique(cells[telling])) >= 5 and agree.mean() > 0.95
        own = (
            self.diagonal[0] == self.diagonal[1]
            and (diagonal == self.diagonal[0]).all()
            and np.mean(cells == self.diagonal[0]) < 1e-4 ** (1 / n)
        )
        if symmetric or own:
            raise InputError(
                "This block compares the new objects with one another: its diagonal pairs each "
                "object with itself. Pass new objects × training objects. ",
                *OVERRIDE,
            )
        if n == len(self.profile) and np.isfinite(block).all():
            # Objects that are central in training stay so, whichever axis they are on.
            columns, rows = self._match(block.mean(axis=0)), self._match(block.mean(axis=1))
            if rows > max(0.6, 3.5 / np.sqrt(n), columns + 0.3):
                raise InputError(
                    "This block looks transposed: its rows, not its columns, follow the training "
                    "objects. Pass new objects × training objects. ",
                    *OVERRIDE,
                )

    def _is_symmetrized_training_matrix(self, block: np.ndarray) -> bool:
        rows, directions = block[[0, -1]], (self.edges[:2], self.edges[2:])
        below = rows < np.fmin(*directions) - self._slack
        return not (below | (rows > np.fmax(*directions) + self._slack)).any()


def fit_guard(raw: np.ndarray, cleaned: np.ndarray, directed: bool) -> Guard:
    """Sketch a training matrix, given as it came and as it was cleaned."""
    n = len(raw)
    sample = cleaned[sample_cells(n)]
    chosen = np.random.default_rng(0).choice(n, min(n, PROFILE_ROWS), replace=False)
    rows = cleaned[chosen]
    rows[np.arange(len(chosen)), chosen] = median = float(np.median(sample))
    filler = None if cleaned is raw else triangle_filler(raw)
    diagonal, symmetric = cleaned.diagonal().copy(), cleaned is raw and not directed
    return Guard(
        float(sample.min()),
        median,
        float(sample.max()),
        (float(diagonal.min()), float(diagonal.max())),
        np.tile(raw[[0, -1]], (2, 1)) if symmetric else _edges(raw),
        rows.mean(axis=0),
        None if filler is None else (filler, float(np.mean(sample == filler))),
        rows[:SKETCH_ROWS].copy(),
    )


def _edges(square: np.ndarray) -> np.ndarray:
    return np.concatenate([square[[0, -1]], square.T[[0, -1]]])
