"""The nearest-neighbor classifier that evaluations hold ours against."""

import numpy as np

from simsvc.kernels.views import View
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.kind import SIMILARITY
from simsvc.proximities.source import Request

MOST_NEIGHBORS = 25


def predict_by_neighbors(training: TrainingSet, new: np.ndarray) -> np.ndarray:
    """k-NN, with k and the measure (one alone, or their even mix) chosen by leave-one-out.

    With landmarks, they are the only neighbors.
    """
    known = training.proximities
    codes, channels = training.codes[known.columns], tuple(known.channels)
    views = [View(channels=(k,)) for k in channels]
    if len(channels) > 1:
        views.insert(0, View(channels=channels, shares=(1 / len(channels),) * len(channels)))
    most = min(MOST_NEIGHBORS, len(codes) - 1)
    trials = []
    for view in map(training.pipeline.fitted, views):
        sign = -1.0 if view.kind(known.channels) == SIMILARITY else 1.0
        gaps = sign * view.apply(known.squares, known.channels)
        np.fill_diagonal(gaps, np.inf)
        mistakes = (_votes(gaps, codes, most) != codes).sum(axis=1)
        trials.append((mistakes.min(), int(mistakes.argmin()) + 1, view, sign))
    _, k, view, sign = min(trials, key=lambda trial: trial[0])
    rows = known.source.read(new, known.channels, Request(n_jobs=known.cleaning.n_jobs))
    gaps = sign * view.apply(known.replay(rows.chunk(slice(None)), rows.ids), known.channels)
    return training.scheme.classes[_votes(gaps, codes, k)[-1]]


def _votes(gaps: np.ndarray, codes: np.ndarray, most: int) -> np.ndarray:
    """The predictions for k = 1 … most. A tied vote goes to the class with nearer neighbors."""
    # Shuffled, or ties in distance would favor whichever class comes first.
    order = np.random.default_rng(0).permutation(len(codes))
    nearest = codes[order][np.argsort(gaps[:, order], axis=1, kind="stable")[:, :most]]
    votes, rows = np.zeros((len(gaps), codes.max() + 1)), np.arange(len(gaps))
    predictions = []
    for rank in range(most):
        votes[rows, nearest[:, rank]] += 1 + 0.5 ** (rank + 2)
        predictions.append(votes.argmax(axis=1))
    return np.array(predictions)
