"""The training set: raw proximities with their objects, labels and weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from similarities import Measure, pairwise
from similarities.fit_once import has_own_fit
from similarities.matrix import Ids, ProximityMatrix, axis_ids
from similarities.names import as_measure
from similarities.objects import as_objects
from simsvc.errors import InputError
from simsvc.proximities.cleaning import Block
from simsvc.proximities.labels import encode, object_weights, read_labels
from simsvc.proximities.layout import Layout, as_matrix, layers, square_ids, training_part


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Everything that training reads. The dicts are keyed by the number of a measure or matrix.

    Attributes
    ----------
    blocks : raw proximities, objects × objects or objects × landmarks; empty if kernel rows are
        computed on demand
    kinds : as stated by the user, the measure or the file; else "auto"
    measures, objects, attribute_names : the fitted measures, what they compare, and the column
        names of the table that held it; empty or None for precomputed matrices
    landmarks : for each column of the blocks, the row of the same object; None if they are square
    layout : for precomputed input, its columns; ``required`` are those that the blocks hold
    """

    blocks: dict[int, Block]
    kinds: dict[int, str]
    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray | None
    ids: Ids | None
    measures: dict[int, Measure]
    objects: np.ndarray | None = None
    attribute_names: Ids | None = None
    landmarks: np.ndarray | None = None
    layout: Layout | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def columns(self) -> np.ndarray:
        """The objects that head the columns."""
        return np.arange(len(self)) if self.landmarks is None else self.landmarks

    def keep(self, channels: Iterable[int]) -> "TrainingSet":
        """Drop the proximities of all other measures or matrices."""
        return replace(self, blocks={k: self.blocks[k] for k in sorted(channels) if self.blocks})

    def subset(self, rows: np.ndarray) -> tuple["TrainingSet", np.ndarray]:
        """The training set of these objects alone, and the columns that it keeps.

        Its ``classes`` are the codes, in this set, of the classes that remain.
        """
        columns, landmarks = rows, None
        if self.landmarks is not None:
            place = np.full(len(self), -1)
            place[rows] = np.arange(len(rows))
            columns = np.flatnonzero(place[self.landmarks] >= 0)
            landmarks = place[self.landmarks[columns]]
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        part = replace(
            self,
            blocks={k: block.take(rows, columns) for k, block in self.blocks.items()},
            classes=present,
            codes=codes,
            weights=None if self.weights is None else self.weights[rows],
            ids=self.ids and tuple(self.ids[i] for i in rows),
            objects=None if self.objects is None else self.objects[rows],
            landmarks=landmarks,
        )
        return part, columns


def is_precomputed(measure: Any) -> bool:
    return isinstance(measure, str) and measure == "precomputed"


def from_matrix(
    X: Any, y: Any, *, kind: str, class_weight: Any = None, sample_weight: Any = None
) -> TrainingSet:
    """Read a precomputed matrix, or a stack of them."""
    matrix = training_part(as_matrix(X), y)
    ids = square_ids(matrix)
    training = labeled_matrix(
        matrix, y, ids, kind=kind, class_weight=class_weight, sample_weight=sample_weight
    )
    layout = Layout(len(matrix), ids, np.arange(len(matrix)), (None,) * len(training.blocks))
    return replace(training, layout=layout)


def labeled_matrix(
    matrix: ProximityMatrix,
    y: Any,
    ids: Ids | None,
    *,
    kind: str,
    class_weight: Any = None,
    sample_weight: Any = None,
) -> TrainingSet:
    """Give each row its label and weight. The layout of the columns is yet to be added."""
    classes, codes = encode(read_labels(y, len(matrix), ids))
    weights = object_weights(classes, codes, class_weight, sample_weight, ids)
    blocks = {k: Block(layer) for k, layer in enumerate(layers(matrix))}
    kinds = dict.fromkeys(blocks, matrix.kind if kind == "auto" else kind)
    return TrainingSet(blocks, kinds, classes, codes, weights, ids, {})


def from_objects(
    X: Any,
    y: Any,
    measures: Sequence[Measure],
    *,
    kind: str,
    class_weight: Any = None,
    sample_weight: Any = None,
) -> TrainingSet:
    """Read objects and fit the measures to them. The proximities are yet to be computed."""
    for measure in measures:
        if "auto" not in (kind, measure.kind) and kind != measure.kind:
            raise InputError(f"{measure!r} is a {measure.kind}, not a {kind}. Leave kind='auto'.")
    objects, ids = read_objects(X, measures)
    classes, codes = encode(read_labels(y, len(objects), ids))
    weights = object_weights(classes, codes, class_weight, sample_weight, ids)
    # A user's fit may work in place, as scikit-learn's do.
    fitted = {k: (clone(m) if has_own_fit(m) else m).fit(objects) for k, m in enumerate(measures)}
    kinds = {k: measure.kind if kind == "auto" else kind for k, measure in fitted.items()}
    return TrainingSet({}, kinds, classes, codes, weights, ids, fitted, objects, table_columns(X))


def with_proximities(training: TrainingSet, *, missing: str, n_jobs: int | None) -> TrainingSet:
    """Evaluate each measure on all pairs of training objects."""
    completing = missing == "complete"
    blocks = {
        k: Block(pairwise(m, training.objects, n_jobs=n_jobs, allow_nan=allows_gaps(m, completing)))
        for k, m in training.measures.items()
    }
    return replace(training, blocks=blocks)


def measured_matrix(X: Any, measure: Any, completing: bool) -> ProximityMatrix:
    """The proximities among some objects, with their IDs; or ``X`` itself if it is precomputed."""
    if is_precomputed(measure):
        return as_matrix(X)
    measure = as_measure(measure)
    objects, ids = read_objects(X, [measure])
    values = pairwise(measure, objects, allow_nan=allows_gaps(measure, completing))
    return ProximityMatrix(values, ids, ids, kind=measure.kind)


def allows_gaps(measure: Measure, completing: bool) -> bool:
    """Whether NaN from this measure is a missing pair rather than a failure."""
    return completing or measure.on_ids


def read_objects(X: Any, measures: Iterable[Measure]) -> tuple[np.ndarray, Ids | None]:
    """The objects as an array, and their IDs if they have distinct ones."""
    measures = list(measures)
    if takes_vectors(measures):
        # A Series holds one whole vector in each cell.
        rows = X.tolist() if hasattr(X, "iloc") and X.ndim == 1 and X.dtype == object else X
        objects = check_array(rows, allow_nd=True, input_name="X")
    else:
        objects = as_objects(X)
    if not len(objects):
        raise InputError("There are no objects. Pass at least one.")
    names = axis_ids(X.index) if hasattr(X, "iloc") else None
    if any(measure.on_ids for measure in measures):
        names = objects.ravel()
    ids = None if names is None else tuple(map(str, names))
    return objects, ids if ids and len(set(ids)) == len(ids) else None


def takes_vectors(measures: Iterable[Measure]) -> bool:
    return all(measure.on_vectors for measure in measures)


def table_columns(X: Any) -> Ids | None:
    """The column names of a DataFrame of objects."""
    names = axis_ids(X.columns) if hasattr(X, "iloc") and X.ndim == 2 else None
    return None if names is None else tuple(map(str, names))
