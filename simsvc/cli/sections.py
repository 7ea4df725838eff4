"""The parts of a command's result, each as text, as data for JSON and as tables for a page."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from similarities import ProximityMatrix
from similarities.io import write_table
from similarities.matrix import some
from simsvc.cli.console import note
from simsvc.cli.data import Data, NewObjects
from simsvc.evaluation import Evaluation
from simsvc.kernels.report import RepairReport, as_text


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def to_csv(self) -> str:
        text = io.StringIO()
        write_table(text, self.header, self.rows)
        return text.getvalue()

    @classmethod
    def of(cls, frame: pd.DataFrame, caption: str = "") -> "Table":
        header = [str(frame.index.name or ""), *map(str, frame.columns)]
        return cls(header, list(frame.astype(object).itertuples(name=None)), caption)


@dataclass(frozen=True)
class Section:
    """A page shows the tables, or the text if there are none. The data of all sections merge."""

    title: str
    text: str
    data: dict[str, Any]
    tables: Sequence[Table] = ()


@dataclass(frozen=True, eq=False)
class Result:
    """A command's result.

    Attributes
    ----------
    matrix, labels, report : what a page can plot
    quiet : whether the result went to a file, and needs no text
    """

    sections: Sequence[Section]
    matrix: Any = None
    labels: np.ndarray | None = None
    report: RepairReport | None = None
    quiet: bool = False


def repair(report: RepairReport, key: str | None = None) -> Section:
    data, rows = report.to_dict(), report.rows()
    return Section("Repair report", as_text(rows), {key: data} if key else data, [Table((), rows)])


def of_input(data: Data) -> list[Section]:
    """The classes and the raters, where there are any."""
    parts = []
    if data.labeled.size:
        counts = pd.Series(data.labels).value_counts().sort_index()
        listed = ", ".join(f"{name} ({count})" for name, count in counts.items())
        rest = f"; {data.unlabeled.size} without a label" if data.unlabeled.size else ""
        text = textwrap.fill(f"Classes: {listed}{rest}", 100)
        table = Table(["class", "objects"], list(counts.items()))
        parts.append(Section("Classes", text, {"class_sizes": counts.to_dict()}, [table]))
    if data.raters:
        frame = data.raters.to_frame()
        records = frame.reset_index().to_dict("records")
        parts.append(Section("Raters", repr(data.raters), {"raters": records}, [Table.of(frame)]))
    return parts


def evaluation(result: Evaluation) -> Section:
    errors = {"classifier": result.error} | result.baselines
    spreads = result.split_errors.std(ddof=0)
    rows = [(name, f"{error:.1%}", f"{spreads[name]:.1%}") for name, error in errors.items()]
    caption = f"On held-out objects, over {len(result.split_errors)} splits"
    tables = [
        Table(["", "error", "± between splits"], rows, caption),
        Table.of(result.confusion, "Confusion: true classes in rows, predicted ones in columns"),
    ]
    if len(result.often_wrong):
        tables.append(Table.of(result.often_wrong.head(20), "Most often wrong"))
    return Section("Evaluation", repr(result), result.to_dict(), tables)


def model(fitted: Any, n_objects: int) -> Section:
    needed = list(fitted.required_ids_ or map(int, fitted.required_objects_))
    data = {
        "classes": fitted.classes_.tolist(),
        "n_support": len(fitted.support_),
        "required_objects": needed,
    }
    lines = []
    if hasattr(fitted, "summary_"):
        data |= {"summary": fitted.summary_, "best_params": fitted.best_params_}
        lines.append(fitted.summary_)
    if hasattr(fitted, "compression_"):
        data["compression"] = asdict(fitted.compression_)
        lines.append(str(fitted.compression_))
    needs = f"all {n_objects} training objects."
    if len(needed) < n_objects:
        rest = " --json lists them all." * (len(needed) > 30)
        needs = f"{len(needed)} objects: {some(needed, 30)}.{rest}"
    text = (
        f"There are {len(fitted.support_)} support vectors. A new object is compared with {needs}"
    )
    lines.append(textwrap.fill(text, 100))
    return Section("Model", "\n".join(lines), data)


def predictions(fitted: Any, new: NewObjects) -> Section:
    """An object without a hit gets no label."""
    classes = fitted.classes_.tolist() if hasattr(fitted, "predict_proba") else []
    labels, chances = [], np.empty((len(new.ids), 0))
    if new.ids and classes:
        chances = fitted.predict_proba(new.values, **new.given)[new.rows]
        labels = fitted.classes_[chances.argmax(axis=1)].tolist()
    elif new.ids:
        labels = fitted.predict(new.values, **new.given)[new.rows].tolist()
    if new.no_hit:
        note(f"No hit among the training objects, and so no label: {some(sorted(new.no_hit))}.")
    found = [
        (name, None, [1 / len(classes) for _ in row]) if name in new.no_hit else (name, label, row)
        for name, label, row in zip(new.ids, labels, chances.tolist(), strict=True)
    ]
    header = ["id", "label", *(f"p({name})" for name in classes)]
    table = Table(header, [[i, label, *(round(p, 8) for p in row)] for i, label, row in found])
    records = [
        {"id": i, "label": label, "probabilities": dict(zip(classes, row, strict=True))}
        for i, label, row in found
    ]
    return Section("Predictions", table.to_csv().rstrip("\n"), {"predictions": records}, [table])


def matrix(values: ProximityMatrix, measure: Any) -> Section:
    data = {"measure": repr(measure), "kind": values.kind, "shape": values.shape}
    return Section("Matrix", repr(values), data)


def suggestions(ids: Sequence[object]) -> Section:
    return Section("Suggestions", "\n".join(map(str, ids)), {"suggestions": list(ids)})
