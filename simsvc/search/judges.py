"""Judging candidates by their held-out decisions: who leads, and by how many standard errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from simsvc.errors import InputError
from simsvc.model.calibration import Calibration
from simsvc.schemes.one_against_one import OneAgainstOne

# A held-out object counts as half a mistake on the boundary, and as none this far inside.
SOFTNESS = 0.1
RESAMPLES = 30


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one candidate made of some held-out objects.

    Attributes
    ----------
    margins : the smallest decision for each object's own class against another
    logits : objects × classes; the largest is the prediction
    """

    margins: np.ndarray
    logits: np.ndarray

    @classmethod
    def each(cls, decisions: np.ndarray, codes: np.ndarray, n_classes: int) -> list["Outcome"]:
        """The outcomes for decisions of the shape candidates × objects × pairs."""
        count, n, n_pairs = decisions.shape
        others = np.arange(n_classes - 1) + (np.arange(n_classes - 1) >= codes[:, None])
        low, high = np.minimum(others, codes[:, None]), np.maximum(others, codes[:, None])
        pairs = low * (2 * n_classes - low - 3) // 2 + high - 1  # as numpy.triu_indices counts
        own = decisions[:, np.arange(n)[:, None], pairs] * np.sign(codes[:, None] - others)
        logits = OneAgainstOne(np.arange(n_classes)).logits(
            Calibration.slope * decisions.reshape(-1, n_pairs)
        )
        return list(map(cls, own.min(axis=2), logits.astype(np.float32).reshape(count, n, -1)))

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(
            np.concatenate([part.margins for part in parts]),
            np.concatenate([part.logits for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Truth:
    """The held-out objects' classes and weights, and how often each object is held out."""

    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None
    repeats: float


class Judge:
    """Scores the held-out objects of all folds together, which small folds and classes need."""

    def __init__(self, scoring: Any, seed: int) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring must be one scorer or its name, not {scoring!r}.")
        self.scorer = None if scoring in (None, "accuracy") else get_scorer(scoring)
        self.seed = seed

    def score(self, outcome: Outcome, truth: Truth, rows: Any = slice(None)) -> float:
        """The accuracy, or the scorer's value."""
        codes = truth.codes[rows]
        weights = None if truth.weights is None else truth.weights[rows]
        if self.scorer is None:
            return float(np.average(outcome.logits[rows].argmax(axis=1) == codes, weights=weights))
        given = {} if weights is None else {"sample_weight": weights}
        places = np.arange(len(truth.codes))[rows, None]
        model = _Decided(truth.classes, outcome.logits)
        return float(self.scorer(model, places, truth.classes[codes], **given))

    def lags(self, outcomes: Sequence[Outcome], truth: Truth) -> np.ndarray:
        """How far each candidate is behind the best one, in standard errors of the best."""
        if self.scorer is None:
            # Counting near misses in part settles ties, of which small sets have many.
            wrong = expit(-np.array([outcome.margins for outcome in outcomes]) / SOFTNESS)
            mistakes = np.average(wrong, axis=1, weights=truth.weights) * wrong.shape[1]
            mistakes /= truth.repeats
            return (mistakes - mistakes.min()) / np.sqrt(mistakes.min() + 1)
        if len(np.unique(truth.codes)) < len(truth.classes) and not self._copes(outcomes, truth):
            return np.full(len(outcomes), np.nan)
        scores = np.array([self.score(outcome, truth) for outcome in outcomes])
        if not np.isfinite(scores).any():
            return np.full(len(outcomes), np.nan)
        scores[~np.isfinite(scores)] = -np.inf
        gaps = scores.max() - scores
        # A perfect score has no spread; one object's worth of the range then stands in for it.
        least = np.abs(scores[np.isfinite(scores)]).max() * truth.repeats / len(truth.codes)
        error = np.hypot(self._standard_error(outcomes[int(scores.argmax())], truth), least)
        return gaps / (error or 1.0)

    def _copes(self, outcomes: Sequence[Outcome], truth: Truth) -> bool:
        """Some scorers are undefined until every class has been held out."""
        try:
            self.score(outcomes[0], truth)
        except ValueError:
            return False
        return True

    def _standard_error(self, outcome: Outcome, truth: Truth) -> float:
        rng = np.random.default_rng(self.seed)
        by_class = [np.flatnonzero(truth.codes == code) for code in np.unique(truth.codes)]
        draws = [
            self.score(outcome, truth, np.concatenate([rng.choice(c, len(c)) for c in by_class]))
            for _ in range(RESAMPLES)
        ]
        return float(np.nanstd(draws) * np.sqrt(truth.repeats))


class _Decided(ClassifierMixin, BaseEstimator):
    """A classifier for scorers to question, whose objects are row numbers of stored logits."""

    def __init__(self, classes_: np.ndarray, logits: np.ndarray) -> None:
        self.classes_, self.logits = classes_, logits

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.logits[X[:, 0]].argmax(axis=1)]

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        logits = self.logits[X[:, 0]]
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return Calibration(floor=1e-3).probabilities(self.logits[X[:, 0]].astype(float))

    def score(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> float:
        return float(np.average(self.predict(X) == y, weights=sample_weight))
