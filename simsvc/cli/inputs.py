"""From the files on the command line to proximities or objects."""

from dataclasses import replace
from typing import Any

import numpy as np

from similarities import Consensus, ObjectSet, ProximityMatrix, consensus
from similarities.errors import InputError, Option, warn
from similarities.io.ids import extended
from similarities.io.objects import objects_from
from similarities.io.reading import matrix_from, ratings_from
from similarities.io.source import SourceFile
from similarities.matrix import Ids, numbered, some
from simsvc.cli import labels
from simsvc.cli.console import note
from simsvc.cli.data import Data, Options
from simsvc.cli.keywords import for_reader, no_effect, report


def read(options: Options, *, objects: bool, needs_labels: bool = False) -> Data:
    """Read the main input with its labels."""
    # E-values classify a little better than bit scores, as they allow for the lengths.
    source = source_of(options["matrix"], options, hit_values=("evalue", "bitscore"))
    raters = None
    values: Any
    own: labels.Labels | None = None
    if objects:
        found = objects_in(source, options)
        values, ids, own = found.objects, found.ids, found.labels
        has_ids = ids != numbered(len(ids))
    else:
        values = _squared(matrix_in(source, options), source)
        values, raters = _combined(values, source, options)
        ids, has_ids = row_ids(values) or numbered(len(values)), bool(row_ids(values))
    if labels.are_given(options) or (not objects and (needs_labels or "label_column" in options)):
        own, others = labels.find_labels(options, ids, has_ids, source)
        if others and source.choices["layout"] == "blast":
            note(f"Labeled objects without any hit still count: {some(others)}.")
            values, own = extended(values, others, others), [*own, *others.values()]
            ids = values.row_ids
    elif not objects:
        own = labels.own_labels(options, ids, has_ids, source)
    if needs_labels and not any(own or ()):
        raise InputError(
            f"{source.path}: no object has a label. Give a file of them with --labels."
        )
    if options.get("no_consensus") and (objects or values.ndim == 2):
        no_effect("no_consensus", f"{source.path} holds no stack of matrices")
    labels.check([label for label in own or () if label], needs_labels)
    return Data(values, ids, np.array(own or [None] * len(ids), dtype=object), source, raters)


def source_of(path: str, options: Options, **further: Any) -> SourceFile:
    return SourceFile(path, **for_reader(options) | further)


def row_ids(matrix: ProximityMatrix) -> Ids | None:
    return matrix.row_ids or (matrix.column_ids if len(matrix) == matrix.shape[1] else None)


def objects_in(source: SourceFile, options: Options) -> ObjectSet:
    found = objects_from(source)
    report(source, options)
    return found


def matrix_in(source: SourceFile, options: Options) -> ProximityMatrix:
    matrix = matrix_from(source)
    report(source, options)
    return matrix[:, :, 0] if matrix.shape[2:] == (1,) else matrix


def _squared(matrix: ProximityMatrix, source: SourceFile) -> ProximityMatrix:
    """Give each object of a hit list a row and a column. Drop a table's columns without a row."""
    rows, columns = matrix.row_ids or (), matrix.column_ids or ()
    if source.choices["layout"] == "blast":
        if set(rows).isdisjoint(columns):
            raise InputError(
                f"{source.path}: no query is among the subjects. Search the training objects "
                "against themselves; the hits of new objects go to `simsvc predict`."
            )
        return extended(matrix, columns, rows)
    if len(rows) < 2 or not {*rows} < {*columns}:
        return matrix
    warn(
        f"{source.path}: the columns {some(sorted({*columns} - {*rows}))} have no row, and are not "
        "taken for objects. New objects need rows, and a column of labels can be named with ",
        Option("label_column"),
        ".",
    )
    return matrix.select(rows)


def _combined(
    matrix: ProximityMatrix, source: SourceFile, options: Options
) -> tuple[ProximityMatrix, Consensus | None]:
    """A stack is taken for raters, and becomes one matrix."""
    if matrix.ndim == 2 or options.get("no_consensus"):
        return matrix, None
    # A list of pairs is read again, for the names of its raters.
    is_list = source.choices["layout"] == "pairs"
    raters = consensus(ratings_from(replace(source, notes=[])) if is_list else matrix)
    other = "" if is_list else " If they are measures, fit and evaluate take --no-consensus."
    note(f"{source.path}: the ratings of {len(raters.weights)} raters were combined.{other}")
    return raters.matrix, raters
