"""Nearest neighbors: the rival of every evaluation, and the sign of near-duplicates."""

from typing import NamedTuple

import numpy as np

from simsvc.kernels.views import View
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.block import Block
from simsvc.proximities.kind import SIMILARITY

MOST_NEIGHBORS = 25
# Up to FEW neighbors are near-duplicates if the step to the next one is LEAP times as long as
# the following CROWD steps together. Of independent objects, about 2% meet this.
FEW, CROWD, LEAP = 4, 8, 3.0


class Neighbors(NamedTuple):
    """The votes of the tuned k-NN, objects × classes, and each object's nearest training object."""

    votes: np.ndarray
    nearest: np.ndarray


def consult_neighbors(training: TrainingSet, rows: dict[int, Block]) -> Neighbors:
    """k-NN for cleaned rows. k and the measure, or the even mix, are chosen by leave-one-out.

    With landmarks, they are the only neighbors.
    """
    known, n_classes = training.proximities, len(training.scheme.classes)
    codes = training.codes[known.columns]
    most = min(MOST_NEIGHBORS, len(codes) - 1)
    trials = []
    for view in plain_views(training):
        gaps = _gaps(training, view, known.squares)
        np.fill_diagonal(gaps, np.inf)
        votes, mistakes = np.zeros((len(gaps), n_classes)), []
        for rank, column in enumerate(_nearest(gaps, most).T):
            _add_vote(votes, codes[column], rank)
            mistakes.append(np.count_nonzero(votes.argmax(axis=1) != codes))
        trials.append((min(mistakes), int(np.argmin(mistakes)) + 1, view))
    _, k, view = min(trials, key=lambda trial: trial[0])
    nearest = _nearest(_gaps(training, view, rows), k)
    votes = np.zeros((len(nearest), n_classes))
    for rank, column in enumerate(nearest.T):
        _add_vote(votes, codes[column], rank)
    return Neighbors(votes / votes.sum(axis=1, keepdims=True), known.columns[nearest[:, 0]])


def plain_views(training: TrainingSet) -> list[View]:
    """The even mix of the measures, if there are several, and each alone."""
    channels = tuple(training.proximities.channels)
    views = [View(channels=(k,)) for k in channels]
    if len(channels) > 1:
        views.insert(0, View(channels=channels, shares=(1 / len(channels),) * len(channels)))
    return list(map(training.pipeline.fitted, views))


def near_duplicates(training: TrainingSet) -> np.ndarray:
    """Pairs of an object and a classmate that is far nearer to it than the rest of its class."""
    known = training.proximities
    codes = training.codes[known.columns]
    gaps = _gaps(training, plain_views(training)[0], known.squares)
    np.fill_diagonal(gaps, np.inf)
    pairs = [np.empty((0, 2), dtype=int)]
    for code in np.flatnonzero(np.bincount(codes) > CROWD + 2):
        members = np.flatnonzero(codes == code)
        among = gaps[np.ix_(members, members)]
        nearest = _nearest(among, min(FEW + CROWD + 1, len(members) - 1))
        d = np.take_along_axis(among, nearest, axis=1)
        crowd = d[:, CROWD + 1 :] - d[:, 1:-CROWD]
        apart = ((np.diff(d[:, :-CROWD]) > LEAP * crowd) & (crowd > 0)).any(axis=1)
        pairs.append(np.column_stack([members, members[nearest[:, 0]]])[apart])
    found = np.concatenate(pairs)
    return known.columns[found[np.argsort(gaps[found[:, 0], found[:, 1]], kind="stable")]]


def _gaps(training: TrainingSet, view: View, blocks: dict[int, Block]) -> np.ndarray:
    """A new array in which smaller is nearer."""
    channels = training.proximities.channels
    return view.apply(blocks, channels) * (-1.0 if view.kind(channels) == SIMILARITY else 1.0)


def _nearest(gaps: np.ndarray, count: int) -> np.ndarray:
    """The first columns of each row, the nearest first."""
    # Shuffled, or ties in distance would favor whichever class comes first.
    order = np.random.default_rng(0).permutation(gaps.shape[1])
    shuffled = gaps[:, order]
    near = np.sort(np.argpartition(shuffled, count - 1, axis=1)[:, :count], axis=1)
    ranks = np.argsort(np.take_along_axis(shuffled, near, axis=1), axis=1, kind="stable")
    return order[np.take_along_axis(near, ranks, axis=1)]


def _add_vote(votes: np.ndarray, codes: np.ndarray, rank: int) -> None:
    # The small extra gives a tied vote to the class with the nearer neighbors.
    votes[np.arange(len(votes)), codes] += 1 + 0.5 ** (rank + 2)
