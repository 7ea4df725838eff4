"""What each command does."""

from typing import Any

import numpy as np

import similarities
import simsvc
from similarities import ProximityMatrix
from similarities.errors import InputError
from similarities.io.writing import WITHOUT_LABELS, format_for
from similarities.matrix import some
from simsvc.cli import new_input, new_rows, sections
from simsvc.cli.console import note
from simsvc.cli.data import Options
from simsvc.cli.inputs import objects_in, read, source_of
from simsvc.cli.keywords import KERNEL, for_estimator
from simsvc.cli.measures import find_measures
from simsvc.cli.output import write_table
from simsvc.cli.sections import Result


def diagnose(options: Options) -> Result:
    measure = _one_measure(options)
    data = read(options, objects=measure is not None)
    matrix, labels = data.values, data.labels
    if _landmarks_only(matrix):
        rows = np.flatnonzero(np.isin(data.ids, matrix.column_ids))
        note(f"Left out, as they have no column: {some(np.delete(data.ids, rows))}.")
        matrix, labels = matrix.select(data.ids[i] for i in rows), labels[rows]
    if measure is not None:
        values = similarities.pairwise(measure, data.values)
        matrix = ProximityMatrix(values, data.ids, data.ids, kind=measure.kind)
    # Gaps are something to report here, not a reason to stop.
    settings = {"missing": matrix.missing or "complete"} | for_estimator(options, *KERNEL)
    report = simsvc.diagnose(matrix, labels if any(labels) else None, **settings)
    parts = [sections.repair(report), *sections.of_input(data)]
    return Result(parts, matrix, labels, report)


def repair(options: Options) -> Result:
    format = format_for(options["output"], options.get("output_format"))
    data = read(options, objects=False)
    kernel_map = simsvc.KernelMap(**for_estimator(options, *KERNEL, "max_epsilon"))
    kernel = kernel_map.fit_transform(data.values, data.labels if data.labeled.size else None)
    ids = data.values.row_ids or data.values.column_ids
    _write(ProximityMatrix(kernel, ids, ids, kind="similarity"), data.labels, format, options)
    report = kernel_map.report_
    parts = [sections.repair(report), *sections.of_input(data)]
    return Result(parts, data.values, data.labels, report)


def evaluate(options: Options) -> Result:
    measure = find_measures(options.get("measure", ()))
    data = read(options, objects=measure is not None, needs_labels=True)
    if data.unlabeled.size:
        note(f"Left out, as they have no label: {some(data.ids[i] for i in data.unlabeled)}.")
    X, y = data.training(), data.labels[data.labeled]
    if _landmarks_only(X):
        raise InputError(
            f"{options['matrix']} has columns for only {X.shape[1]} of the {len(X)} labeled "
            "objects. evaluate holds out each in turn, so it needs a column for each."
        )
    result = simsvc.evaluate(
        X,
        y,
        estimator=_estimator(measure, options),
        cv=options["folds"],
        repeats=options["repeats"],
        **for_estimator(options, "n_jobs"),
    )
    parts = [sections.evaluation(result), *sections.of_input(data)]
    return Result(parts, None if measure else X, y)


def fit(options: Options) -> Result:
    measure = find_measures(options.get("measure", ()))
    data = read(options, objects=measure is not None, needs_labels=True)
    X, y = data.training(), data.labels[data.labeled]
    if _landmarks_only(X) and "landmarks" not in options:
        raise InputError(
            f"{options['matrix']} has columns for only {X.shape[1]} of the {len(X)} labeled "
            f"objects. Add the others, or give --landmarks {X.shape[1]} to train on these."
        )
    model = _estimator(measure, options).fit(X, y)
    if "prototypes" in options:
        model = model.compress(options["prototypes"])
    model.input_format_ = data.source.choices
    simsvc.save(model, options["output"])
    note(f"Saved the model to {options['output']}.")
    parts = [sections.model(model, len(y)), sections.repair(model.repair_report_, "report")]
    parts += sections.of_input(data)
    if data.unlabeled.size or "predictions" in options:
        if not data.unlabeled.size:
            note("Every object has a label, so there is none to predict.")
        parts.append(sections.predictions(model, new_rows.unlabeled(data, model)))
        if "predictions" in options:
            write_table(parts[-1].tables[0], options["predictions"])
    return Result(parts, None if measure else X, y, model.repair_report_)


def predict(options: Options) -> Result:
    model = simsvc.load(options["model"], measure=find_measures(options.get("measure", ())))
    classifier = getattr(model, "estimator_", model)
    if not hasattr(classifier, "predict"):
        raise InputError(f"{options['model']} is a kernel map, not a classifier. Train one by fit.")
    classifier.set_params(**for_estimator(options, "n_jobs", seeded=False))
    classifier.check_rows = classifier.check_rows and not options["no_check_rows"]
    part = sections.predictions(model, new_input.read(options, classifier))
    if "output" in options:
        write_table(part.tables[0], options["output"])
    return Result([part], quiet="output" in options)


def pairwise(options: Options) -> Result:
    format = format_for(options["output"], options.get("output_format"))
    measure = _one_measure(options)
    rows = objects_in(source_of(options["objects"], options), options)
    columns = (
        objects_in(source_of(options["against"], options), options)
        if "against" in options
        else rows
    )
    values = similarities.pairwise(
        measure, rows.objects, columns.objects, options.get("jobs", -1), cache=options.get("cache")
    )
    matrix = ProximityMatrix(values, rows.ids, columns.ids, kind=measure.kind)
    _write(matrix, np.array(rows.labels or [None] * len(rows)), format, options)
    return Result([sections.matrix(matrix, measure)], quiet=True)


def suggest(options: Options) -> Result:
    data, name, known = read(options, objects=False), options.get("object"), None
    matrix = data.with_ids()
    # Only ratings against objects with a label help to classify.
    usable = {data.ids[i] for i in data.labeled} or set(data.ids)
    others = [other for other in matrix.column_ids or () if other != name and other in usable]
    if len(others) < 2:
        raise InputError(
            f"{options['matrix']} lacks the training objects' ratings of each other. "
            "Put them in one file with those of the new object."
        )
    if name is not None:
        known = np.asarray(matrix.select([name], others))[0]
        if name in (matrix.column_ids or ()):
            reverse = np.asarray(matrix.select(others, [name]))[:, 0]
            known = np.where(np.isnan(known), reverse, known)
    ids = similarities.suggest_pairs(matrix.select(others), known, options["count"])
    if not ids:
        note(f"{name!r} is already rated against every training object.")
    return Result([sections.suggestions(ids)], quiet=not ids)


def _one_measure(options: Options) -> Any:
    measure = find_measures(options.get("measure", ()))
    if isinstance(measure, list):
        raise InputError("Give one --measure. Only fit and evaluate weigh several.")
    return measure


def _estimator(measure: Any, options: Options) -> Any:
    settings = for_estimator(options, *KERNEL, "C", "loss", "multiclass", "landmarks", "n_jobs")
    estimator = simsvc.SimilaritySVC if options["no_search"] else simsvc.SimilaritySVCCV
    weights = "balanced" if options["balanced"] else None
    return estimator(measure or "precomputed", class_weight=weights, **settings)


def _landmarks_only(X: Any) -> bool:
    """Whether the columns are some of the objects in the rows, but not all."""
    return isinstance(X, ProximityMatrix) and set() < {*(X.column_ids or ())} < {*(X.row_ids or ())}


def _write(matrix: ProximityMatrix, labels: np.ndarray, format: str, options: Options) -> None:
    kept = all(labels) if format == "libsvm" else any(labels) and format not in WITHOUT_LABELS
    similarities.write_matrix(
        matrix, options["output"], format=format, labels=labels if kept else None
    )
    lost = (
        f" The {format} format has no place for these labels." if any(labels) and not kept else ""
    )
    note(f"Wrote {matrix.shape[0]} × {matrix.shape[1]} values to {options['output']}.{lost}")
