"""How strange a new object is, against how strange training objects are when they are held out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from similarities.runtime.parallel import check_canceled
from simsvc.kernels.conversions.base import decay, distances
from simsvc.kernels.views import View
from simsvc.proximities.block import Block
from simsvc.proximities.channel import Channel
from simsvc.proximities.hits import Hits
from simsvc.proximities.kind import SIMILARITY

FOLDS = 10
# The ridge, in units of a feature's mean sum of squares about its mean.
RIDGE = 0.2
# The nearest distance against the miss of the class indicators, each in units of its spread.
NEAREST = 0.6


class Known(NamedTuple):
    """Objects of known classes (rows), and their cleaned proximities to some required objects.

    Attributes
    ----------
    columns : the positions of the latter among the required objects
    codes, column_codes : the class of each row and of each column
    groups, column_groups : objects with one number are held out together, such as a row, its own
        column and their copies
    """

    blocks: Mapping[int, Block]
    columns: np.ndarray
    codes: np.ndarray
    column_codes: np.ndarray
    groups: np.ndarray
    column_groups: np.ndarray


@dataclass(frozen=True, eq=False)
class Typicality:
    """A measure of strangeness, and its values for held-out objects in ascending order.

    Ridge regression maps the features exp(−d/m) of an object to class indicators. It has no
    intercept, so an object that is like no class gets outputs near zero. The strangeness is the
    outputs' distance from the nearest indicator, plus ``slope`` times the least d/m.

    A list of hits has too few values for that. There ``weights`` are the columns' own indicators,
    ``origin`` is the value of an absent pair, and an object is the stranger the less the hits of
    its best class add up to.
    """

    view: View
    columns: np.ndarray
    origin: float
    scale: float
    weights: Any
    slope: float
    held_out: np.ndarray

    def p_values(self, blocks: Mapping[int, Block], channels: Mapping[int, Channel]) -> np.ndarray:
        """For cleaned rows: the share of objects at least as strange, counting the row itself."""
        kind = self.view.kind(channels)
        if sparse.issparse(self.weights):
            hits = _hits(self.view.apply(blocks, channels), kind, self.origin)
            strangeness = _weakness(hits[:, self.columns], self.weights)
        else:
            values = _values(self.view, blocks, channels, self.columns)
            gaps = distances(values, kind, self.origin) / self.scale
            nearest = gaps.min(axis=1)
            strangeness = _miss(decay(gaps, 1.0) @ self.weights) + self.slope * nearest
        return 1 - self.held_out.searchsorted(strangeness) / (len(self.held_out) + 1)


def fit_typicality(view: View, channels: Mapping[int, Channel], known: Known) -> Typicality:
    """Fit the strangeness on all known objects, and judge each by a fit without it."""
    channels = {k: channels[k].keep(known.columns) for k in view.channels}
    values, kind = view.apply(known.blocks, channels), view.kind(channels)
    if is_hit_list(view, channels, known.blocks):
        far = channels[view.channels[0]].far or 0.0
        hits, weights = _hits(values, kind, far).tocoo(), _indicators(known.column_codes)
        hits.data[known.groups[hits.row] == known.column_groups[hits.col]] = 0
        held_out = np.sort(_weakness(hits.tocsr(), weights))
        return Typicality(view, known.columns, far, 1.0, weights, 0.0, held_out)

    values = np.asarray(values, dtype=float)
    others = values[known.groups[:, None] != known.column_groups]
    others = others if others.size else values.ravel()
    origin = float(others.max() if kind == SIMILARITY else min(others.min(), 0))
    positive = (gaps := distances(others, kind, origin))[gaps > 0]
    scale = float(np.median(positive)) if positive.size else 1.0
    gaps = distances(values, kind, origin) / scale
    features, targets = decay(gaps.copy(), 1.0), _indicators(known.codes).toarray()
    ridge = RIDGE * len(features) * features.var(axis=0).mean() + 1e-9 * len(features)
    gram, overlap = features.T @ features + ridge * np.eye(gaps.shape[1]), features.T @ targets

    misses, nearest = np.ones(len(gaps)), np.full(len(gaps), gaps.max())
    for rows, kept in _folds(known):
        check_canceled()
        part = features[np.ix_(rows, kept)]
        weights = _solve(
            gram[np.ix_(kept, kept)] - part.T @ part, overlap[kept] - part.T @ targets[rows]
        )
        misses[rows], nearest[rows] = _miss(part @ weights), gaps[np.ix_(rows, kept)].min(axis=1)
    slope = float(NEAREST * (misses.std() + 0.01) / (nearest.std() + 0.02))
    weights, held_out = _solve(gram, overlap).astype(np.float32), np.sort(misses + slope * nearest)
    return Typicality(view, known.columns, origin, scale, weights, slope, held_out)


def unlabeled(
    view: View,
    channels: Mapping[int, Channel],
    blocks: Mapping[int, Block],
    codes: np.ndarray,
    column_codes: np.ndarray,
) -> Known:
    """Known objects from rows without IDs. Each column is held out with its nearest row."""
    values = np.asarray(view.apply(blocks, channels))
    owners = values.argmax(axis=0) if view.kind(channels) == SIMILARITY else values.argmin(axis=0)
    rows, columns = map(np.arange, values.shape)
    return Known(blocks, columns, codes, column_codes, rows, owners)


def is_hit_list(view: View, channels: Mapping[int, Channel], blocks: Mapping[int, Block]) -> bool:
    """Whether most pairs of this view are absent."""
    values, far = blocks[view.channels[0]].forward, channels[view.channels[0]].far
    if far is None or len(view.channels) > 1:
        return False
    return isinstance(values, Hits) or bool(np.mean(values == far) > 0.5)


def _folds(known: Known) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that are held out, and the columns that remain, if any do.

    Groups that head a column get folds of their own, so that the others are judged with all
    columns, as new objects are.
    """
    groups, first, place = np.unique(known.groups, return_index=True, return_inverse=True)
    heads = np.isin(groups, known.column_groups)
    turn = np.lexsort((known.codes[first], heads)).argsort()
    folds = (turn % FOLDS + FOLDS * heads)[place]
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        if (kept := np.flatnonzero(~np.isin(known.column_groups, known.groups[rows]))).size:
            yield rows, kept


def _values(
    view: View, blocks: Mapping[int, Block], channels: Mapping[int, Channel], columns: np.ndarray
) -> np.ndarray:
    blocks = {k: blocks[k].take(slice(None), columns) for k in view.channels}
    channels = {k: channels[k].keep(columns) for k in view.channels}
    return np.asarray(view.apply(blocks, channels), dtype=float)


def _solve(gram: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    return linalg.cho_solve(linalg.cho_factor(gram, check_finite=False), overlap)


def _indicators(codes: np.ndarray) -> sparse.csr_array:
    present = np.unique(codes, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), present)))


def _miss(outputs: np.ndarray) -> np.ndarray:
    """Each row's distance from the nearest class indicator."""
    return np.sqrt(np.maximum(np.square(outputs).sum(axis=1) - 2 * outputs.max(axis=1) + 1, 0))


def _hits(values: Any, kind: str, far: float) -> sparse.csr_array:
    """By how much each pair is nearer than an absent one."""
    excess = values.excess if isinstance(values, Hits) else sparse.csr_array(values - far)
    return (excess if kind == SIMILARITY else -excess).astype(float).maximum(0)


def _weakness(hits: sparse.csr_array, indicators: sparse.csr_array) -> np.ndarray:
    return -(hits @ indicators).max(axis=1).toarray().ravel()
