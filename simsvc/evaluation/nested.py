"""A fair estimate of the error: repeated, nested cross-validation, beside simple rivals."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from similarities import Lookup, ProximityMatrix, pairwise
from similarities.fit_once import has_own_fit
from similarities.matrix import Ids, numbered
from similarities.names import as_measure
from similarities.runtime.parallel import map_tasks
from simsvc.errors import InputError
from simsvc.estimators.options import as_seed, check_options
from simsvc.estimators.svc import SimilaritySVC
from simsvc.estimators.svccv import SimilaritySVCCV
from simsvc.estimators.training import read_training_set
from simsvc.evaluation.neighbors import predict_by_neighbors
from simsvc.proximities.cleaning import Cleaning, clean
from simsvc.proximities.labels import align, encode, read_labels
from simsvc.proximities.matrices import as_matrix, layers, square_ids
from simsvc.proximities.pick import is_precomputed, listed
from simsvc.proximities.references import allows_gaps, read_objects
from simsvc.search.folds import Split, make_splits

OURS = "classifier"
RIVALS = ("majority class", "tuned k-NN", "unrepaired SVC")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How a classifier did on objects that took no part in its training or its search.

    Attributes
    ----------
    error, spread : the share of wrong predictions, and its standard deviation between splits
    baselines : the errors of the majority class, tuned k-NN and the unrepaired SVC
    split_errors : a row for each split, and a column for the classifier and each baseline
    confusion : counts over all splits, with true classes as rows and predicted ones as columns
    often_wrong : the objects that were ever wrong, the most often first, indexed by ID
    """

    error: float
    spread: float
    baselines: dict[str, float]
    split_errors: pd.DataFrame
    confusion: pd.DataFrame
    often_wrong: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """The same in types that JSON can hold, with labels as text."""
        wrong = self.often_wrong.astype({"label": str, "taken_for": str})
        return {
            "error": self.error,
            "spread": self.spread,
            "baselines": self.baselines,
            "split_errors": self.split_errors.to_dict("list"),
            "classes": [str(label) for label in self.confusion.index],
            "confusion": self.confusion.to_numpy().tolist(),
            "often_wrong": wrong.reset_index().to_dict("records"),
        }

    def __repr__(self) -> str:
        spreads = self.split_errors.std(ddof=0)
        lines = [f"Held-out error over {len(self.split_errors)} splits (± between splits)"]
        for name, error in ({OURS: self.error} | self.baselines).items():
            lines.append(f"  {name:<16}{error:7.1%} ± {spreads[name]:.1%}")
        if len(self.confusion) <= 15:
            lines += ["", "Confusion", self.confusion.to_string()]
        if len(self.often_wrong):
            lines += ["", "Most often wrong", self.often_wrong.head(10).to_string()]
        return "\n".join(lines)


def evaluate(
    X: Any,
    y: Any,
    measure: Any = "precomputed",
    *,
    estimator: Any = None,
    kind: str = "auto",
    missing: str = "raise",
    cv: Any = 5,
    repeats: int = 2,
    groups: Any = None,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Evaluation:
    """Estimate the error on new objects, with the whole search repeated inside each split.

    Parameters
    ----------
    X, y, measure, kind, missing
        As for :class:`SimilaritySVCCV`. Held-out objects are compared with the training objects
        in both directions.
    estimator : classifier of this package, optional
        What to evaluate instead of the default search. It brings its own measure, kind and missing.
    cv, repeats : int, or a scikit-learn splitter; int
        Stratified folds, and how often they are drawn. A splitter is used once, as it is. The
        only member of a class is never held out.
    groups : sequence, optional
        Objects of one group never fall on both sides of a split, in the search either.
    """
    if not (isinstance(repeats, numbers.Integral) and repeats > 0):
        raise InputError(f"repeats must be a whole number from 1 up, not {repeats!r}.")
    seed = as_seed(random_state)
    if estimator is None:
        estimator = SimilaritySVCCV(measure, kind=kind, missing=missing, random_state=seed)
    elif not is_precomputed(measure) or (kind, missing) != ("auto", "raise"):
        raise InputError("Give measure, kind and missing to the estimator, not beside it.")
    inner = getattr(estimator, "estimator", estimator)
    if not isinstance(inner, SimilaritySVC | SimilaritySVCCV):
        raise InputError(f"evaluate takes a classifier of simsvc, not {estimator!r}.")
    check_options({"kind": inner.kind, "missing": inner.missing, "n_jobs": n_jobs})

    measures, objects, ids, labels = _read(inner, X, y, n_jobs, tabulate=inner is estimator)
    classes, codes = encode(labels)
    groups = None if groups is None else np.asarray(align(groups, ids, "groups"))
    splits = make_splits(cv, codes, groups, seed, repeats)
    if not splits:
        raise InputError("Every class has one object, so none can be held out. Add objects.")
    chosen = measures if isinstance(inner, SimilaritySVCCV) else measures[0]
    prefix = "" if inner is estimator else "estimator__"
    model = clone(estimator).set_params(**{prefix + "measure": chosen, prefix + "n_jobs": n_jobs})
    shared = model, measures, objects, classes, codes, groups
    return _tally(classes, codes, ids, splits, map_tasks(_predict_split, splits, n_jobs, shared))


def _read(
    estimator: Any, X: Any, y: Any, n_jobs: int | None, *, tabulate: bool
) -> tuple[list[Any], np.ndarray, Ids, np.ndarray]:
    """Measures and objects for all splits. Where that leaks nothing, they are tables and IDs."""
    if is_precomputed(estimator.measure):
        if not tabulate:
            raise InputError("Virtual support vectors need objects and a measure to be evaluated.")
        matrix = as_matrix(X)
        ids, n = square_ids(matrix), len(matrix)
        labels = read_labels(y, n, ids)
        tables = [(layer, matrix.kind) for layer in layers(matrix)]
    else:
        measures = list(map(as_measure, listed(estimator.measure)))
        objects, ids = read_objects(X, measures)
        n = len(objects)
        labels = read_labels(y, n, ids)
        fixed = all(_needs_no_fitting(measure, objects) for measure in measures)
        if not (tabulate and fixed and estimator.landmarks is None):
            return measures, objects, ids or numbered(n), labels
        completing = estimator.missing == "complete"
        tables = [
            (pairwise(m, objects, n_jobs=n_jobs, allow_nan=allows_gaps(m, completing)), m.kind)
            for m in measures
        ]
    ids, lookups = ids or numbered(n), []
    for values, kind in tables:
        # Checked as a whole first, so that a message names every bad cell.
        stated = kind if estimator.kind == "auto" else estimator.kind
        channel = clean(values, ids, stated, encode(labels)[1], Cleaning(estimator.missing)).channel
        lookups.append(Lookup(ProximityMatrix(values, ids, ids, kind=channel.kind)))
    return lookups, np.array(ids, dtype=object), ids, labels


def _needs_no_fitting(measure: Any, objects: np.ndarray) -> bool:
    if has_own_fit(measure):  # what it learns need not be a parameter
        return False
    before, after = measure.get_params(), measure.fit(objects).get_params()
    unchanged = all(after.get(k) is v or hasattr(v, "get_params") for k, v in before.items())
    return unchanged and not measure.search_space(objects)


def _predict_split(
    model: Any,
    measures: list[Any],
    objects: np.ndarray,
    classes: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None,
    split: Split,
) -> np.ndarray:
    """The held-out predictions of the classifier and of each rival, as class codes."""
    train, test = split
    inner = getattr(model, "estimator", model)
    searches = isinstance(inner, SimilaritySVCCV)
    grouping = {"groups": groups[train]} if groups is not None and searches else {}
    fitted = clone(model).fit(objects[train], classes[codes[train]], **grouping)
    number = {label: code for code, label in enumerate(classes.tolist())}
    ours = [number[label] for label in fitted.predict(objects[test]).tolist()]

    shared = ("kind", "missing", "normalize", "landmarks", "n_jobs", "random_state")
    plain = SimilaritySVCCV(
        measures,
        symmetrize="mean",
        conversion=["auto"],
        repair="none",
        combine=False,
        **{name: getattr(inner, name) for name in shared},
    )
    if inner.landmarks is not None:
        plain.repair = "clip"  # the landmark map has no unrepaired form
    training = read_training_set(plain.get_params(deep=False), objects[train], codes[train])
    unrepaired = plain.fit(training, None, groups=None if groups is None else groups[train])
    neighbors = predict_by_neighbors(training, objects[test])
    # Of all objects: in balanced classes, a fold's majority is the class that it holds out least.
    majority = np.full(len(test), np.bincount(codes).argmax())
    return np.array([ours, majority, neighbors, unrepaired.predict(objects[test])])


def _tally(
    classes: np.ndarray,
    codes: np.ndarray,
    ids: Ids,
    splits: Sequence[Split],
    predictions: Sequence[np.ndarray],
) -> Evaluation:
    held_out = np.concatenate([test for _, test in splits])
    pooled = np.concatenate(predictions, axis=1)
    error, *rivals = (pooled != codes[held_out]).mean(axis=1).tolist()
    split_errors = pd.DataFrame(
        [(p != codes[test]).mean(axis=1) for p, (_, test) in zip(predictions, splits, strict=True)],
        columns=[OURS, *RIVALS],
    )
    counts = np.zeros((len(codes), len(classes)), dtype=int)
    np.add.at(counts, (held_out, pooled[0]), 1)
    confusion = pd.DataFrame(
        [counts[codes == code].sum(axis=0) for code in range(len(classes))],
        index=pd.Index(classes, name="true", tupleize_cols=False),
        columns=pd.Index(classes, name="predicted", tupleize_cols=False),
    )
    tested = counts.sum(axis=1)
    counts[np.arange(len(codes)), codes] = 0
    wrong = counts.sum(axis=1)
    table = pd.DataFrame(
        {
            "label": classes[codes],
            "taken_for": classes[counts.argmax(axis=1)],
            "wrong": wrong,
            "tested": tested,
        },
        index=pd.Index(ids, name="id"),
    )
    order = np.argsort(-wrong / np.maximum(tested, 1), kind="stable")
    return Evaluation(
        error,
        float(split_errors[OURS].std(ddof=0)),
        dict(zip(RIVALS, rivals, strict=True)),
        split_errors,
        confusion,
        table.iloc[order[: np.count_nonzero(wrong)]],
    )
