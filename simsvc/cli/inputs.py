"""From the files on the command line to proximities or objects."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from similarities import (
    Consensus,
    ProximityMatrix,
    consensus,
    read_matrix,
    read_objects,
    read_ratings,
)
from similarities.io import ObjectSet, fasta, images
from similarities.io import options as io
from similarities.io.reading import Form, read_with_form
from similarities.matrix import Ids, numbered, some
from simsvc.cli import labels
from simsvc.cli.console import note
from simsvc.cli.data import Data, Options
from simsvc.cli.keywords import for_reader, no_effect, warn_of_unused


def read(options: Options, *, objects: bool, needs_labels: bool = False) -> Data:
    """Read the main input with its labels."""
    path, raters = options["matrix"], None
    values: Any
    own: labels.Labels | None = None
    if objects:
        found, form = objects_in(path, options), _form_of_objects(path, options)
        values, ids, own = found.objects, found.ids, found.labels
        has_ids = ids != numbered(len(ids))
    else:
        values, form = matrix_in(path, options)
        values, raters = _combined(_without_stray_columns(values, path), path, form, options)
        ids, has_ids = row_ids(values) or numbered(len(values)), bool(row_ids(values))
    if labels.are_given(options) or (not objects and (needs_labels or "label_column" in options)):
        own = labels.find_labels(options, ids, has_ids, form)
    elif not objects:
        own = labels.own_labels(options, ids, has_ids, form)
    if needs_labels and not any(own or ()):
        raise ValueError(f"{path}: no object has a label. Give a file of them with --labels.")
    if options.get("no_consensus") and (objects or values.ndim == 2):
        no_effect("no_consensus", f"{path} holds no stack of matrices")
    labels.warn_of_placeholders(own or ())
    return Data(values, ids, np.array(own or [None] * len(ids), dtype=object), raters)


def row_ids(matrix: ProximityMatrix) -> Ids | None:
    return matrix.row_ids or (matrix.column_ids if len(matrix) == matrix.shape[1] else None)


def objects_in(path: str, options: Options) -> ObjectSet:
    found = read_objects(path, **for_reader(read_objects, options))
    warn_of_unused(path, _form_of_objects(path, options), options)
    return found


def matrix_in(path: str, options: Options) -> tuple[ProximityMatrix, Form]:
    if _holds_no_table(path):
        raise ValueError(
            f"{path} holds objects, and a matrix is needed. Objects go with --measure, or "
            "through `simsvc pairwise`."
        )
    how = io.Options(**for_reader(read_matrix, options))
    with io.about(path):
        matrix, form = read_with_form(Path(path), how)
    warn_of_unused(path, form, options)
    return (matrix[:, :, 0] if matrix.shape[2:] == (1,) else matrix), form


def _holds_no_table(path: str) -> bool:
    return Path(path).is_dir() or Path(path).suffix.lower() in (*fasta.SUFFIXES, *images.SUFFIXES)


def _form_of_objects(path: str, options: Options) -> Form:
    if _holds_no_table(path) or options.get("format") in ("images", "fasta"):
        return Form("objects", "objects")
    is_workbook = options.get("format", Path(path).suffix.lower()[1:]) in ("xlsx", "xlsm")
    return Form("xlsx" if is_workbook else "csv", "series")


def _without_stray_columns(matrix: ProximityMatrix, path: str) -> ProximityMatrix:
    """Reduce a table in which every row, but not every column, is on both edges to its square."""
    rows, columns = matrix.row_ids or (), matrix.column_ids or ()
    if len(rows) < 2 or not {*rows} < {*columns}:
        return matrix
    warnings.warn(
        f"{path}: the columns {some(sorted({*columns} - {*rows}))} have no row, and are not taken "
        "for objects. New objects need rows, and a column of labels can be named with "
        "--label-column.",
        stacklevel=2,
    )
    return matrix.select(rows)


def _combined(
    matrix: ProximityMatrix, path: str, form: Form, options: Options
) -> tuple[ProximityMatrix, Consensus | None]:
    """A stack is taken for raters, and becomes one matrix."""
    if matrix.ndim == 2 or options.get("no_consensus"):
        return matrix, None
    # A list of pairs is read again, for the names of its raters.
    is_list = form.layout == "pairs"
    raters = consensus(
        read_ratings(path, **for_reader(read_ratings, options)) if is_list else matrix
    )
    other = "" if is_list else " If they are measures, fit and evaluate take --no-consensus."
    note(f"{path}: the ratings of {len(raters.weights)} raters were combined.{other}")
    return raters.matrix, raters
