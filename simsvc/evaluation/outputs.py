"""What a classifier made of held-out objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if


class Outputs(NamedTuple):
    """A score for each prediction and class, of which the largest wins; perhaps probabilities."""

    scores: np.ndarray
    probabilities: np.ndarray | None = None

    @classmethod
    def of(
        cls, scores: np.ndarray, probabilities: np.ndarray | None, present: np.ndarray, k: int
    ) -> Self:
        """Spread the outputs for the classes ``present`` over all k. The others come last."""
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        if len(present) == k:
            return cls(scores, probabilities)

        def spread(values: np.ndarray, filler: float) -> np.ndarray:
            wide = np.full((len(values), k), filler)
            wide[:, present] = values
            return wide

        chances = None if probabilities is None else spread(probabilities, 0.0)
        return cls(spread(scores, scores.min() - 1.0), chances)

    @classmethod
    def joined(cls, parts: Sequence["Outputs"]) -> Self:
        chances = [part.probabilities for part in parts if part.probabilities is not None]
        scores = np.concatenate([part.scores for part in parts])
        return cls(scores, np.concatenate(chances) if len(chances) == len(parts) else None)

    @property
    def predicted(self) -> np.ndarray:
        return self.scores.argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Tested:
    """For each prediction of all splits: its object, class, split and independent unit.

    ``draws`` says that each split is a draw of its own, and not one fold among others.
    """

    classes: np.ndarray
    objects: np.ndarray
    codes: np.ndarray
    splits: np.ndarray
    units: np.ndarray
    draws: bool = False

    @classmethod
    def of(
        cls,
        classes: np.ndarray,
        codes: np.ndarray,
        units: np.ndarray,
        tests: Sequence[np.ndarray],
        draws: bool = False,
    ) -> Self:
        objects = np.concatenate(tests)
        splits = np.repeat(np.arange(len(tests)), list(map(len, tests)))
        units = np.unique(units[objects], return_inverse=True)[1]
        return cls(classes, objects, codes[objects], splits, units, draws)


class StoredClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for scikit-learn's scorers, whose objects are row numbers of stored outputs."""

    def __init__(self, classes_: np.ndarray, outputs: Outputs) -> None:
        self.classes_, self.outputs = classes_, outputs

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.outputs.scores[X[:, 0]].argmax(axis=1)]

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = self.outputs.scores[X[:, 0]]
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    @available_if(lambda self: self.outputs.probabilities is not None)
    def predict_proba(self, X: np.ndarray) -> Any:
        return np.asarray(self.outputs.probabilities)[X[:, 0]]
