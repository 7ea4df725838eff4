"""What all classifiers share: they predict with a ``Model``."""

import copy
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from simsvc.errors import InputError, Option
from simsvc.model.compress import compress, own_rows
from simsvc.model.model import Model
from simsvc.proximities.labels import align, read_labels
from simsvc.proximities.pick import is_precomputed
from simsvc.proximities.source import NewRows, Request


def from_model(read: Callable[[Model], Any], optional: bool = False) -> Any:
    """A fitted attribute that follows from ``model_``. If ``optional``, None means it is absent."""

    def get(self: "ProximityClassifier") -> Any:
        value = read(self.model_)
        if optional and value is None:
            raise AttributeError("This model has no such attribute.")
        return value

    return property(get)


class ProximityClassifier(ClassifierMixin, BaseEstimator):
    """Base class of the classifiers. A subclass's ``fit`` ends by setting ``model_``."""

    measure: Any
    missing: str | float
    landmarks: Any
    check_rows: bool
    cache: Any
    n_jobs: int | None

    classes_ = from_model(lambda model: model.scheme.classes)
    support_ = from_model(lambda model: model.support)
    required_objects_ = from_model(lambda model: model.source.input_positions(model.required))
    required_ids_ = from_model(lambda model: model.ids)
    repair_report_ = from_model(lambda model: model.report)
    compression_ = from_model(lambda model: model.compression, optional=True)
    n_features_in_ = from_model(lambda model: model.source.n_features, optional=True)
    feature_names_in_ = from_model(
        lambda model: model.source.feature_names and np.array(model.source.feature_names, object),
        optional=True,
    )

    @property
    def model_(self) -> Model:
        """The trained model, for the other parts of this package. Its fields may change."""
        return self._model

    @model_.setter
    def model_(self, model: Model) -> None:
        self._model = model

    def decision_function(
        self, X: Any, *, reverse: Any = None, self_similarity: Any = None
    ) -> np.ndarray:
        """Score new objects, taking the same input as :meth:`predict`.

        For two classes there is one value for each object, positive for ``classes_[1]``. For
        more there is a column for each class: its votes, with ties broken by confidence.
        """
        rows = self._rows(X, reverse, self_similarity)
        return self.model_.scores(rows)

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
        scores = self.decision_function(X, reverse=reverse, self_similarity=self_similarity)
        return self.model_.labels(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **given: Any) -> float:
        """The share of objects that are classified correctly. Labels are matched by ID."""
        rows = self._rows(X, **given)
        correct = self.model_.labels(self.model_.scores(rows)) == read_labels(
            y, len(rows), rows.ids
        )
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
                Option("n_prototypes"), f" must be a whole number from 1 up, not {n_prototypes!r}."
            )
        model, count = self.model_, int(n_prototypes)
        rows = own_rows(model, count, self._request()) if X is None else self._rows(X, **given)
        small = copy.copy(self)
        small.model_ = compress(model, rows, count)
        return small

    def _rows(self, X: Any, reverse: Any = None, self_similarity: Any = None) -> NewRows:
        check_is_fitted(self)
        return self.model_.read(X, self._request(reverse, self_similarity))

    def _request(self, reverse: Any = None, self_similarity: Any = None) -> Request:
        return Request(
            reverse, self_similarity, self.check_rows, self.n_jobs, type(self).__name__, self.cache
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # With landmarks the columns are fixed, so cross-validation must slice only the rows.
        tags.input_tags.pairwise = is_precomputed(self.measure) and self.landmarks is None
        tags.input_tags.allow_nan = is_precomputed(self.measure) and self.missing != "raise"
        tags.input_tags.sparse = is_precomputed(self.measure)
        return tags
