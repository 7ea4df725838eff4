"""Proximities of new objects, from the layouts that people write to the one that a model takes."""

import warnings
from typing import Any

import numpy as np

from similarities import ProximityMatrix
from similarities.matrix import Ids, numbered, some
from simsvc.cli.console import note
from simsvc.cli.data import Options
from simsvc.cli.inputs import matrix_in, row_ids, source_of


def read(options: Options, classifier: Any) -> tuple[ProximityMatrix, Ids, Options]:
    """The rows, their IDs, and further keywords for the classifier's predict."""
    path, predictor = options["matrix"], classifier.model_
    layout, given = predictor.source, {}
    matrix = matrix_in(source_of(path, options), options)
    if matrix.ndim == 3 and len(layout.guards) == 1:
        raise ValueError(
            f"{path} holds the ratings of {matrix.shape[2]} raters, whose scales can be matched "
            "only beside the training ratings. Add these rows to the training file, give the new "
            "objects no label, and run `simsvc fit` again."
        )
    if "reverse" in options:
        given["reverse"] = matrix_in(source_of(options["reverse"], options), options)
    elif layout.ids:
        matrix, given = _oriented(matrix, set(layout.ids), path)
    ids = row_ids(matrix) or numbered(len(matrix))
    if matrix.row_ids == layout.ids and all(map(str.isdecimal, ids)):
        # A test file as long as the training file numbers its rows alike, yet they are other
        # objects: its transpose is not their reverse direction.
        matrix = ProximityMatrix(matrix.values, None, matrix.column_ids, kind=matrix.kind)
    if layout.ids and matrix.column_ids:
        completes = all(channel.completion for channel in predictor.channels.values())
        needed = classifier.required_ids_
        _check_columns(matrix.column_ids, needed, layout.ids, path, completes=completes)
        matrix = _padded(matrix, needed)
        given = {name: _turned(_padded(_turned(rows), needed)) for name, rows in given.items()}
    elif matrix.column_ids:
        note("The model was trained without IDs, so the columns are taken in the training order.")
    return matrix, ids, given


def _oriented(
    matrix: ProximityMatrix, training: set[str], path: str
) -> tuple[ProximityMatrix, Options]:
    rows, columns = matrix.row_ids or (), matrix.column_ids or ()
    if rows and rows == columns:
        old, new = [i for i in rows if i in training], [i for i in rows if i not in training]
        # Pairs of a new and an old object, written in either order, are read as one square.
        if old and new and _is_blank(matrix.select(old)):
            forward, reverse = matrix.select(new, old), matrix.select(old, new)
            return forward, {"reverse": reverse}
    elif rows and training.isdisjoint(columns) and _names_training(matrix, training):
        note(f"{path}: the training objects head the rows, so each column is a new object.")
        return _turned(matrix), {}
    return matrix, {}


def _names_training(matrix: ProximityMatrix, training: set[str]) -> bool:
    """Whether the rows are training objects, and cannot be new ones above unnamed columns."""
    rows = set(matrix.row_ids or ())
    if matrix.column_ids:
        return rows == training or (rows <= training and not all(map(str.isdecimal, rows)))
    return rows == training and matrix.shape[1] < len(rows)


def _is_blank(square: ProximityMatrix) -> bool:
    return bool(np.isnan(square.values[~np.eye(len(square), dtype=bool)]).all())


def _check_columns(columns: Ids, needed: Ids, training: Ids, path: str, *, completes: bool) -> None:
    present, known = set(columns), set(training)
    absent = [name for name in needed if name not in present]
    if not absent:
        return
    message = f"{path} has no values for the training objects {some(absent)}."
    if others := [name for name in columns if name not in known]:
        message += f" If its columns {some(others)} are these, spell the IDs alike."
    if len(absent) == len(needed):
        raise ValueError(f"{message} Each training object needs a column, and each new one a row.")
    if not completes:
        raise ValueError(f"{message} Add them, or fit with --missing complete to estimate them.")
    if others:
        warnings.warn(f"{message} They were estimated.", stacklevel=2)
    else:
        note(f"{message} They were estimated.")


def _padded(matrix: ProximityMatrix, needed: Ids) -> ProximityMatrix:
    """Add a blank column for each needed object that has none."""
    present = set(matrix.column_ids or needed)
    absent = [name for name in needed if name not in present]
    if not absent:
        return matrix
    blank = np.full((len(matrix), len(absent), *matrix.shape[2:]), np.nan)
    columns = [*(matrix.column_ids or ()), *absent]
    return ProximityMatrix(
        np.hstack([matrix.values, blank]), matrix.row_ids, columns, kind=matrix.kind
    )


def _turned(matrix: ProximityMatrix) -> ProximityMatrix:
    values = matrix.values.swapaxes(0, 1)
    return ProximityMatrix(values, matrix.column_ids, matrix.row_ids, kind=matrix.kind)
