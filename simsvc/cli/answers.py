"""What a classifier says of new objects: their classes, whether they are typical, and why."""

import warnings
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from similarities.matrix import some
from simsvc.cli.console import note
from simsvc.cli.data import NewObjects, Options
from simsvc.cli.keywords import no_effect
from simsvc.cli.new_rows import gaps
from simsvc.cli.sections import Section, Table
from simsvc.model.typicality import Typicality
from simsvc.proximities.hits import has_hits
from simsvc.proximities.source import Request

REASON = ["training_object", "label", "proximity", "contribution"]


def predictions(fitted: Any, new: NewObjects, options: Options) -> Section:
    """An object gets no label if it has no hit, or is less typical than --reject allows."""
    classes = fitted.classes_.tolist() if hasattr(fitted, "predict_proba") else []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No hit among")  # here they get no guess at all
        records = _records(fitted, new, classes, options) if new.ids else []
    header = ["id", "label", *(f"p({name})" for name in classes)]
    header += ["typicality"] * ("reject" in options) + ["runner_up", "because"] * options["explain"]
    table = Table(header, list(map(_row, records)))
    return Section("Predictions", table.to_csv().rstrip("\n"), {"predictions": records}, [table])


def _records(fitted: Any, new: NewObjects, classes: list[Any], options: Options) -> list[Options]:
    typical = None
    if "reject" in options:
        typical = fitted.typicality(new.values, **new.given)[new.rows]
        if (least := _least_typicality(fitted.model_.typicality)) >= options["reject"]:
            no_effect("reject", f"with this training set, no typicality is below {least:.3g}")
        # That checked the rows for all but being far, which is now an answer.
        getattr(fitted, "estimator_", fitted).check_rows = False
    no_hit = _without_hit(fitted, new)
    if classes:
        chances = fitted.predict_proba(new.values, **new.given)[new.rows]
        labels = fitted.classes_[chances.argmax(axis=1)]
        chances[no_hit] = 1 / len(classes)
    else:
        labels = fitted.predict(new.values, **new.given)[new.rows]
        chances = np.empty((len(labels), 0))
    records = [
        {"id": name, "label": label, "probabilities": dict(zip(classes, row, strict=True))}
        for name, label, row in zip(new.ids, labels.tolist(), chances.tolist(), strict=True)
    ]
    for record in compress(records, no_hit):
        record["label"] = None
    if no_hit.any():
        note(
            "No hit among the training objects that the model uses, and so no label: "
            f"{some(compress(new.ids, no_hit))}."
        )
    if typical is not None:
        for record, value in zip(records, typical.tolist(), strict=True):
            record["typicality"] = value
            record["label"] = None if value < options["reject"] else record["label"]
        if count := np.count_nonzero(typical < options["reject"]):
            note(f"{count} of {len(records)} objects are unlike every class, and so get no label.")
    if options["explain"]:
        parts = [
            part
            for _, part in fitted.explain(new.values, **new.given).groupby("object", sort=False)
        ]
        for record, row in zip(records, np.arange(len(parts))[new.rows], strict=True):
            first = parts[row].iloc[0][["predicted", "runner_up", "decision", "remainder"]]
            reasons = parts[row].dropna(subset="training_object")[REASON].to_dict("records")
            record["explanation"] = first.to_dict() | {"objects": reasons}
    return records


def _without_hit(fitted: Any, new: NewObjects) -> np.ndarray:
    """Which objects are far from every training object that the model reads."""
    model = fitted.model_
    if gaps(fitted) != "far":
        return np.zeros(len(new.ids), dtype=bool)
    rows = model.read(new.values, Request(**new.given, check=False))
    hits = [
        np.any([has_hits(block.forward, model.channels[k].far) for k, block in part.items()], 0)
        for part in model.cleaned(rows, guesses=False)
    ]
    return ~np.concatenate(hits)[new.rows]


def _least_typicality(typicality: Typicality) -> float:
    """In a hit list nothing is stranger than the training objects that hit nothing themselves."""
    strangest = 0 if sparse.issparse(typicality.weights) else np.inf
    return float(np.mean([True, *(typicality.held_out >= strangest)]))


def _row(record: Options) -> list[Any]:
    row = [record["id"], record["label"], *(round(p, 8) for p in record["probabilities"].values())]
    if "typicality" in record:
        row.append(round(record["typicality"], 8))
    if why := record.get("explanation"):
        named = (
            f"{each['training_object']} ({each['label'] or '?'}, {each['proximity']:.4g})"
            for each in why["objects"]
        )
        # The runner-up and the reasons belong to a class, which a blank label does not name.
        row += [None, None] if record["label"] is None else [why["runner_up"], "; ".join(named)]
    return row
