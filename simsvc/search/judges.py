"""Judging candidates by their held-out scores: who leads, and by how many standard errors."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from simsvc.errors import InputError, Option
from simsvc.model.calibration import Calibration
from simsvc.model.training_set import TrainingSet
from simsvc.search.stored import StoredClassifier

# A held-out object counts as half a mistake on the boundary, and as none well beyond this margin.
SOFTNESS = 0.05
RESAMPLES = 30


@dataclass(frozen=True, eq=False)
class Truth:
    """The held-out objects' classes and weights, and how often each object is held out."""

    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None
    repeats: float


class Judge:
    """Scores the held-out objects of all folds together, which small folds and classes need.

    Its ``outputs`` are candidates × objects × classes, one against the rest.
    """

    def __init__(self, scoring: Any, seed: int) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise InputError(
                Option("scoring"), f" must be one scorer or its name, not {scoring!r}."
            )
        self.scorer = None if scoring in (None, "accuracy") else get_scorer(scoring)
        self.named, self.seed = scoring is not None, seed

    def quiet(self) -> AbstractContextManager[Any]:
        """A poor candidate may never predict some class, of which scorers would warn each time."""
        if self.scorer is None:
            return nullcontext()
        return warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning)

    def truth(self, training: TrainingSet, rows: np.ndarray) -> Truth:
        """The classes' weights count in a mistake, unless a scorer says what counts."""
        weights = training.sample_weights if self.named else training.weights
        weights = weights[rows] if weights is not None and weights[rows].any() else None
        repeats = len(rows) / len(np.unique(rows))
        return Truth(training.scheme.classes, training.codes[rows], weights, repeats)

    def rate(self, outputs: np.ndarray, truth: Truth) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's cost, which is lower for a better one, and its score."""
        if self.scorer is not None:
            scores = np.array([self._score(each, truth) for each in outputs])
            return np.where(np.isfinite(scores), -scores, np.inf), scores
        rows = np.arange(len(truth.codes))
        own = outputs[:, rows, truth.codes]
        outputs[:, rows, truth.codes] = -np.inf
        margins = (own - outputs.max(axis=2)) / 2
        outputs[:, rows, truth.codes] = own
        shares = np.ones(len(rows)) if truth.weights is None else truth.weights
        shares = shares / shares.sum()
        # Counting near misses in part settles ties, of which small sets have many.
        mistakes = expit(-margins / SOFTNESS) @ shares * len(rows) / truth.repeats
        return mistakes, (margins > 0) @ shares

    def lags(self, costs: np.ndarray, outputs: np.ndarray, truth: Truth) -> np.ndarray:
        """How far each candidate is behind the best one, in standard errors of the best."""
        if not np.isfinite(costs).any():
            raise InputError(
                "The scorer is undefined on the held-out objects, perhaps because some class is "
                "never among them. Use another scorer, or leave out classes of one object."
            )
        if self.scorer is None:
            return (costs - costs.min()) / np.sqrt(costs.min() + 1)
        rng, best = np.random.default_rng(self.seed), outputs[costs.argmin()]
        by_class = [np.flatnonzero(truth.codes == code) for code in np.unique(truth.codes)]
        draws = [
            self._score(best, truth, np.concatenate([rng.choice(c, len(c)) for c in by_class]))
            for _ in range(RESAMPLES)
        ]
        # A perfect score has no spread; one object's worth of the range then stands in for it.
        least = np.abs(costs[np.isfinite(costs)]).max() * truth.repeats / len(truth.codes)
        return (costs - costs.min()) / (
            np.hypot(np.nanstd(draws) * truth.repeats**0.5, least) or 1.0
        )

    def minds_threshold(self, outputs: np.ndarray, truth: Truth) -> bool:
        """Whether the score changes if a class is favored throughout, as the AUC does not."""
        if self.scorer is None:
            return True
        favored = outputs + np.eye(outputs.shape[1])[-1] * (np.ptp(outputs) + 0.1) / 2
        return not abs(self._score(favored, truth) - self._score(outputs, truth)) < 1e-6

    def _score(self, outputs: np.ndarray, truth: Truth, rows: Any = slice(None)) -> float:
        assert self.scorer is not None
        given = {} if truth.weights is None else {"sample_weight": truth.weights[rows]}
        usual = Calibration.default(len(truth.classes), floor=1e-3)
        model = StoredClassifier(
            truth.classes,
            outputs,
            lambda some: usual.probabilities(usual.slope / 2 * outputs[some].astype(float)),
        )
        places = np.arange(len(truth.codes))[rows, None]
        try:
            return float(self.scorer(model, places, truth.classes[truth.codes[rows]], **given))
        except ValueError:
            if len(np.unique(truth.codes)) == len(truth.classes):
                raise
            return np.nan  # some scorers are undefined unless every class is held out
