"""VirtualSVC: the rounds of training, and the record of where each copy came from."""

import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from similarities.matrix import numbered
from similarities.objects import as_objects
from simsvc.errors import InputError
from simsvc.estimators.classifier import ProximityClassifier
from simsvc.estimators.svc import SimilaritySVC
from simsvc.invariances.base import named
from simsvc.model.recipe import Workbench
from simsvc.model.training_set import TrainingSet, is_precomputed
from simsvc.proximities.layout import as_matrix
from simsvc.proximities.memory import REPAIR_COPIES, check_landmarks, check_matrices
from simsvc.proximities.pick import read_training_set
from simsvc.virtual.copies import THEN, Transforms, complete, enlarge, make_copies
from simsvc.virtual.precomputed import Roster, by_row, check_depth


def _forwarded(name: str) -> Any:
    return property(lambda self: getattr(self.estimator_, name), doc=f"``estimator_.{name}``")


class VirtualSVC(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Train, transform only the support vectors, and train again on them and their copies.

    This is the method of Schölkopf, Burges and Vapnik (1996). A copy has its parent's label and
    weight. Copies are made inside ``fit``, so cross-validation never parts them from a parent.

    Parameters
    ----------
    estimator : SimilaritySVC or SimilaritySVCCV
        A search runs once, on the original objects. Its recipes, widths and votes are then kept.
    transforms : function of one object, or nested lists of them
        Each makes one copy; see :mod:`simsvc.invariances`. Leave it out for precomputed
        matrices, and call :meth:`fit_copies` after ``fit``.
    rounds : int
        How often the support vectors are copied. Later rounds also copy copies.

    Attributes
    ----------
    estimator_ : the classifier of the last round
    parents_, transforms_ : ndarray
        For each object that it trained on, the position in ``X`` of the original, and the name
        of the transform that made it; "" for an original itself.
    object_counts_, support_counts_ : ndarray
        How many objects each training saw, and how many became support vectors.
    support_, required_objects_ : ndarray
        Positions among the objects of the last round, and so in ``parents_``.
    to_transform_ : ndarray
        With precomputed matrices, the objects that :meth:`fit_copies` expects: their IDs, or
        their positions if they have none.
    """

    classes_ = _forwarded("classes_")
    support_ = _forwarded("support_")
    required_objects_ = _forwarded("required_objects_")
    required_ids_ = _forwarded("required_ids_")
    repair_report_ = _forwarded("repair_report_")
    compression_ = _forwarded("compression_")
    n_features_in_ = _forwarded("n_features_in_")

    def __init__(self, estimator: Any, transforms: Any = None, *, rounds: int = 1) -> None:
        self.estimator = estimator
        self.transforms = transforms
        self.rounds = rounds

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on objects for all rounds, or on a precomputed matrix for the first time.

        ``groups`` go to the folds of a search.
        """
        transforms = self._check(X)
        if groups is not None and not has_fit_parameter(self.estimator, "groups"):
            raise InputError("groups shape the folds of a SimilaritySVCCV. Leave them out here.")
        model = clone(self.estimator)
        training = model._read(X, y, sample_weight)
        model._fit(training, **({} if groups is None else {"groups": groups}))
        training = _settled(training, model)
        parents, made_by = np.arange(len(training)), np.full(len(training), "")
        counts = [(len(training), len(model.support_))]
        for _ in range(self.rounds if transforms else 0):
            kept = _kept(training, model)
            sources, names, chains = _plan(model.support_, kept, parents, made_by, transforms)
            copies = _copy(training, sources, names, transforms, parents)
            start = _warm_start(model, kept, len(kept) + len(copies))
            training, known = enlarge(training, kept, sources, copies)
            if _holds_proximities(model, training):
                training = complete(training, known, model._settings())
            model._train(Workbench(training, model._settings()), model._recipes, start)
            parents = parents[np.concatenate([kept, sources])]
            made_by = np.array([*made_by[kept], *chains])
            counts.append((len(training), len(model.support_)))
        return self._adopt(model, training, parents, made_by, counts)

    def fit_copies(self, X: Any, parents: Any, transforms: Any = None) -> Self:
        """Train a further round on proximities that were computed elsewhere.

        Parameters
        ----------
        X : precomputed proximities
            Among the objects of ``to_transform_`` and their copies; with landmarks, from all of
            these to the landmarks. Without IDs, the copies come last.
        parents : dict, Series or list
            The parent of each copy, named as in ``to_transform_``.
        transforms : dict, Series or list, optional
            A name for the transform of each copy, to be kept in ``transforms_``.
        """
        roster = self._waiting()
        model, matrix = copy.copy(self.estimator_), as_matrix(X)
        check_depth(matrix, len(model._predictor.source.guards))
        square = matrix.shape[0] == matrix.shape[1]
        ids = matrix.row_ids or (matrix.column_ids if square else None)
        origins, is_copy = roster.trace(ids, len(matrix), parents)
        landmarks: Any = None
        if roster.landmarks is not None:
            rows = roster.rows_of(roster.landmarks, origins, is_copy)
            landmarks = [ids[i] for i in rows] if ids and matrix.column_ids else rows
        training = read_training_set(
            "precomputed", matrix, roster.codes[origins], model._settings(), landmarks=landmarks
        )
        weights = None if roster.weights is None else roster.weights[origins]
        training = _settled(replace(training, classes=model.classes_, weights=weights), model)
        if self.estimator.check_rows:
            roster.check_values(training, roster.rows_of(roster.probed, origins, is_copy))
        rows_ids = ids or numbered(len(matrix))
        copies = [rows_ids[i] for i in np.flatnonzero(is_copy)]
        names = {} if transforms is None else by_row(transforms, rows_ids, copies, "transforms")
        made_by = [
            _chain(before, str(names.get(row, "copy"))) if made else before
            for row, made, before in zip(rows_ids, is_copy, self.transforms_[origins], strict=True)
        ]
        model._train(Workbench(training, model._settings()), model._recipes)
        counts = [*zip(self.object_counts_, self.support_counts_, strict=True)]
        counts.append((len(training), len(model.support_)))
        return self._adopt(model, training, self.parents_[origins], np.array(made_by), counts)

    @property
    def to_transform_(self) -> np.ndarray:
        roster = getattr(self, "_roster", None)
        if roster is None:
            raise AttributeError("to_transform_ is set by fit on a precomputed matrix.")
        return roster.needed if roster.ids is None else np.array(roster.ids)[roster.needed]

    def predict(self, X: Any, **given: Any) -> np.ndarray:
        """Classify new objects, or precomputed rows with the columns in ``required_objects_``."""
        return self._fitted().predict(X, **given)

    def decision_function(self, X: Any, **given: Any) -> np.ndarray:
        """Score new objects, as the estimator does."""
        return self._fitted().decision_function(X, **given)

    @available_if(
        lambda self: hasattr(getattr(self, "estimator_", self.estimator), "predict_proba")
    )
    def predict_proba(self, X: Any, **given: Any) -> np.ndarray:
        """Class probabilities, with the calibration that the search found before any copying."""
        return self._fitted().predict_proba(X, **given)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **given: Any) -> float:
        """The share of objects that are classified correctly. Labels are matched by ID."""
        return self._fitted().score(X, y, sample_weight, **given)

    def compress(self, n_prototypes: int, X: Any = None, **given: Any) -> Self:
        """Return a model that compares a new object with only this many originals and copies."""
        inner = self._fitted().compress(n_prototypes, X, **given)
        small = copy.copy(self)
        small.estimator_, small._roster = inner, None
        return small

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    def _waiting(self) -> Roster:
        if not is_precomputed(self._fitted().measure):
            raise InputError(
                "fit_copies is for precomputed matrices. With a measure, fit makes the copies."
            )
        roster = getattr(self, "_roster", None)
        if roster is None:
            raise InputError(
                "A compressed or loaded model does not hold its training labels, so it cannot "
                "train again. Call fit on the first matrix, and then fit_copies."
            )
        return roster

    def _check(self, X: Any) -> Transforms:
        """Refuse wrong parameters, and try each transform once, before any training."""
        if not isinstance(self.estimator, ProximityClassifier):
            raise InputError(
                "VirtualSVC wraps a SimilaritySVC or a SimilaritySVCCV, not "
                f"{self.estimator!r:.60}. For copies of copies, set rounds."
            )
        if not (isinstance(self.rounds, Integral) and self.rounds >= 1):
            raise InputError(f"rounds must be a whole number from 1 up, not {self.rounds!r}.")
        if is_precomputed(self.estimator.measure):
            if self.transforms is not None and named(self.transforms):
                raise InputError(
                    "A precomputed matrix holds no objects to transform. Give the estimator a "
                    "measure. Or leave transforms out, copy the objects in to_transform_ "
                    "yourself, and pass their proximities to fit_copies."
                )
            return {}
        if self.transforms is None:
            raise InputError("Pass transforms, such as simsvc.invariances.shifts(1).")
        transforms = named(self.transforms)
        if hasattr(X, "__len__") and len(objects := as_objects(X)):
            make_copies(objects, [0] * len(transforms), list(transforms), transforms)
        return transforms

    def _adopt(
        self,
        model: Any,
        training: TrainingSet,
        parents: np.ndarray,
        made_by: np.ndarray,
        counts: list[tuple[int, int]],
    ) -> Self:
        self.estimator_ = model
        self.parents_, self.transforms_ = parents, made_by
        self.object_counts_, self.support_counts_ = np.array(counts).T
        self._roster = training.layout and Roster.of(training, _kept(training, model))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _settled(training: TrainingSet, model: Any) -> TrainingSet:
    """Keep the measures that the model uses, and their kinds.

    Support vectors lie near other classes, so their labels are a poor check of the kind.
    """
    channels = model._predictor.channels
    kinds = training.kinds | {k: channel.kind for k, channel in channels.items()}
    measures = {k: measure for k, measure in training.measures.items() if k in channels}
    return replace(training.keep(channels), kinds=kinds, measures=measures)


def _holds_proximities(model: Any, training: TrainingSet) -> bool:
    """Whether the enlarged set needs its proximities at once. Refuse it if they cannot fit."""
    try:
        if training.landmarks is not None:
            check_landmarks(training, len(training.landmarks))
            return True
        # Most copies of support vectors become support vectors, so all their rows are needed.
        single = isinstance(model, SimilaritySVC)
        working_copies = model._working_copies(training, sparse=False) if single else REPAIR_COPIES
        if working_copies is not None:
            check_matrices(training, working_copies)
    except ValueError as error:
        raise InputError(f"The copies are too many; use fewer transforms. {error}") from None
    return working_copies is not None


def _kept(training: TrainingSet, model: Any) -> np.ndarray:
    """The objects that go on to the next round. Landmarks do, as they head the columns."""
    if training.landmarks is None:
        return model.support_
    return np.union1d(model.support_, training.landmarks)


def _plan(
    support: np.ndarray,
    kept: np.ndarray,
    parents: np.ndarray,
    made_by: np.ndarray,
    transforms: Transforms,
) -> tuple[np.ndarray, list[str], list[str]]:
    """The source, the transform and the whole history of each copy that is not there already."""
    present = set(zip(parents[kept], made_by[kept], strict=True))
    wanted = [(i, name, _chain(made_by[i], name)) for name in transforms for i in support]
    new = [(i, name, chain) for i, name, chain in wanted if (parents[i], chain) not in present]
    return np.array([c[0] for c in new], dtype=np.intp), [c[1] for c in new], [c[2] for c in new]


def _chain(before: str, name: str) -> str:
    return f"{before}{THEN}{name}" if before else name


def _copy(
    training: TrainingSet,
    sources: np.ndarray,
    names: list[str],
    transforms: Transforms,
    parents: np.ndarray,
) -> np.ndarray:
    def describe(i: int) -> str:
        return f"object {training.ids[i]!r}" if training.ids else f"object {parents[i]}"

    assert training.objects is not None
    return make_copies(training.objects, sources, names, transforms, describe)


def _warm_start(model: Any, kept: np.ndarray, n: int) -> np.ndarray | None:
    """The last solution, with no weight on the copies.

    A search has no single solution, and on an indefinite kernel the start would decide the end.
    """
    convex = model.repair_report_.psd or model.repair_report_.repair != "none"
    if not (convex and hasattr(model, "dual_coef_")):
        return None
    start = np.zeros((n, len(model.dual_coef_)))
    start[np.searchsorted(kept, model.support_)] = model.dual_coef_.T
    return start
