"""What all classifiers share: reading their input, and predicting."""

import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from simsvc.errors import InputError
from simsvc.model.compress import compress, sample, training_rows
from simsvc.model.model import MeasuredRows, Predictor
from simsvc.model.train import Fit
from simsvc.model.training_set import TrainingSet, is_precomputed
from simsvc.proximities.labels import align, read_labels
from simsvc.proximities.layout import GivenRows, Layout
from simsvc.schemes.machines import class_scores


class ProximityClassifier(ClassifierMixin, BaseEstimator):
    """Base class of the estimators. A subclass's ``fit`` ends by adopting a :class:`Fit`."""

    measure: Any
    missing: str
    landmarks: Any
    check_rows: bool
    n_jobs: int | None

    def decision_function(
        self, X: Any, *, reverse: Any = None, self_similarity: Any = None
    ) -> np.ndarray:
        """Score new objects, taking the same input as :meth:`predict`.

        For two classes there is one value for each object, positive for ``classes_[1]``. For
        more there is a column for each class: its votes, with ties broken by confidence.
        """
        return self._scores(self._rows(X, reverse, self_similarity))

    def predict(self, X: Any, *, reverse: Any = None, self_similarity: Any = None) -> np.ndarray:
        """Classify new objects.

        Parameters
        ----------
        X : objects, or precomputed proximities
            New objects × training objects, with either all columns or ``required_objects_``.
            Where both sides have IDs, the columns are found by ID.
        reverse : precomputed proximities, optional
            Training objects × new objects, if the training matrix was asymmetric. Without it,
            the one direction is used with a warning.
        self_similarity : array, optional
            Each new object's precomputed similarity to itself, for ``normalize=True``.
        """
        return self._labels(
            self.decision_function(X, reverse=reverse, self_similarity=self_similarity)
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None, **given: Any) -> float:
        """The share of objects that are classified correctly. Labels are matched by ID."""
        rows = self._rows(X, **given)
        correct = self._labels(self._scores(rows)) == read_labels(y, len(rows), rows.ids)
        return float(np.average(correct, weights=align(sample_weight, rows.ids, "sample weights")))

    def compress(self, n_prototypes: int, X: Any = None, **given: Any) -> Self:
        """Return a model that compares a new object with only this many training objects.

        They are its ``required_objects_``, and its ``compression_`` says how closely it follows
        this model. Attributes such as ``support_`` still describe the training.

        Parameters
        ----------
        n_prototypes : int
        X : objects or precomputed rows, optional
            Where to imitate this model, in the form that :meth:`predict` takes, with the same
            keywords. The default is the training set; a saved model has only its required objects.
        """
        check_is_fitted(self)
        if isinstance(n_prototypes, bool) or not (
            isinstance(n_prototypes, Integral) and n_prototypes >= 1
        ):
            raise InputError(
                f"n_prototypes must be a whole number from 1 up, not {n_prototypes!r}."
            )
        rows = self._own_rows(n_prototypes) if X is None else self._rows(X, **given)
        predictor, report = compress(self._predictor, rows, int(n_prototypes), self._classify)
        small = copy.copy(self)
        vars(small).update(vars(self), compression_=report)
        small._use(predictor)
        return small

    def _own_rows(self, n_prototypes: int) -> GivenRows | MeasuredRows:
        training, source = getattr(self, "_training", None), self._predictor.source
        if not isinstance(source, Layout):
            objects = source.objects if training is None else training.objects
            return self._rows(objects[sample(len(objects), self._predictor, n_prototypes)])
        if training is None:
            raise InputError(
                "A saved model does not hold its training matrix. Pass that as X, or other rows "
                "of objects × training objects."
            )
        return training_rows(training, self._predictor)

    def _rows(
        self, X: Any, reverse: Any = None, self_similarity: Any = None
    ) -> GivenRows | MeasuredRows:
        check_is_fitted(self)
        source, channels = self._predictor.source, self._predictor.channels
        if isinstance(source, Layout):
            return source.read(
                X,
                channels,
                reverse=reverse,
                self_similarity=self_similarity,
                check=self.check_rows,
                owner=type(self).__name__,
            )
        if reverse is not None or self_similarity is not None:
            raise InputError(
                "reverse and self_similarity are for precomputed matrices. A measure computes "
                "them itself, so leave them out."
            )
        return source.read(X, channels, self.n_jobs, type(self).__name__)

    def _decisions(self, rows: GivenRows | MeasuredRows) -> Any:
        """The decisions of all pairs of classes, chunk by chunk."""
        return map(self._predictor.decide, self._predictor.cleaned(rows))

    def _scores(self, rows: GivenRows | MeasuredRows) -> np.ndarray:
        return np.concatenate([self._combine(part) for part in self._decisions(rows)])

    def _combine(self, decisions: np.ndarray) -> np.ndarray:
        """From the decisions of the pairs to the scores of the classes."""
        k = len(self.classes_)
        return decisions[:, 0] if k == 2 else class_scores(decisions, k)

    def _classify(self, decisions: np.ndarray) -> np.ndarray:
        return self._labels(self._combine(decisions))

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def _adopt(self, fit: Fit, training: TrainingSet) -> None:
        self._use(fit.predictor)
        self.__dict__.pop("compression_", None)
        self._recipes = fit.recipes
        self._trained_measure = self.measure  # for save, which may come after set_params
        self.support_ = fit.support
        self.repair_report_ = fit.report
        # Only compress reads it again. Proximities that a measure can recompute are let go.
        self._training = training if training.layout else training.keep(())

    def _use(self, predictor: Predictor) -> None:
        """Predict with this from now on, and set the attributes that follow from it."""
        self._predictor = predictor
        self.classes_ = predictor.classes
        self.required_ids_ = predictor.ids
        source = predictor.source
        self.required_objects_ = (
            source.required if isinstance(source, Layout) else predictor.required
        )
        self.__dict__.pop("n_features_in_", None)
        if isinstance(source, Layout):
            self.n_features_in_ = source.n_columns
        elif source.objects.ndim == 2:
            self.n_features_in_ = source.objects.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().__getstate__().items() if name != "_training"
        }

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # With landmarks the columns are fixed, so cross-validation must slice only the rows.
        tags.input_tags.pairwise = is_precomputed(self.measure) and self.landmarks is None
        tags.input_tags.allow_nan = is_precomputed(self.measure) and self.missing == "complete"
        return tags
