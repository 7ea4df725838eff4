"""Finding the labels, and giving each object its own."""

import re
import warnings
from collections.abc import Sequence
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd

from similarities import read_labels
from similarities.io import options as io
from similarities.io.labels import NO_LABEL_COLUMN
from similarities.io.reading import Form
from similarities.io.sources import find_format
from similarities.matrix import Ids, some
from simsvc.cli.console import note
from simsvc.cli.data import Options
from simsvc.cli.keywords import for_reader, shares_table, warn_of_unused

Labels = Sequence[str | None]
PLACEHOLDER = re.compile(r"\?+|-+|n/?a|nan|null|unknown|unlabell?ed", re.IGNORECASE)
_HOLD_NO_LABELS = {"pairs": "a list of pairs", "phylip": "a PHYLIP file", "npy": "an .npy file"}


def are_given(options: Options) -> bool:
    """Whether a flag says where the labels are, other than a column of the input's own table."""
    return "labels" in options or "label_sheet" in options


def find_labels(options: Options, ids: Ids, has_ids: bool, form: Form) -> Labels:
    """For each object, its label or None."""
    path = options.get("labels") or options["matrix"]
    if shares_table(options) and form.layout in _HOLD_NO_LABELS and form.stored != "xlsx":
        raise ValueError(
            f"{path}: {_HOLD_NO_LABELS[form.layout]} has no place for labels. "
            "Give a file of them with --labels."
        )
    labels = _read(path, options, ids, form)
    if isinstance(labels.index, pd.RangeIndex) and has_ids and len(labels) == len(ids):
        return _list_for_named_objects(labels.tolist(), ids, path, form, shares_table(options))
    return _match(labels, ids, has_ids, path)


def own_labels(options: Options, ids: Ids, has_ids: bool, form: Form) -> Labels | None:
    """The labels in the matrix's file, if it plainly has any."""
    if options.get("no_label_column") or form.layout in _HOLD_NO_LABELS:
        return None
    try:
        labels = find_labels(options, ids, has_ids, form)
    except ValueError:
        return None
    given = list(filter(None, labels))
    return labels if 1 < len(set(given)) < len(given) else None


def warn_of_placeholders(labels: Labels) -> None:
    if found := sorted(filter(PLACEHOLDER.fullmatch, set(filter(None, labels)))):
        warnings.warn(
            f"The label {some(found)} is taken for a class. If it marks the objects to be "
            "classified, leave their labels blank instead.",
            stacklevel=2,
        )


def _read(path: str, options: Options, ids: Ids, form: Form) -> pd.Series:
    shared = shares_table(options)
    # Beside a list of pairs, labels can only be on another sheet.
    keywords = for_reader(read_labels, options) if shared and form.layout != "pairs" else {}
    if "encoding" in options:
        keywords["encoding"] = options["encoding"]
    for name in signature(read_labels).parameters:
        if f"label_{name}" in options:
            keywords[name] = options[f"label_{name}"]
    try:
        labels = read_labels(path, ids=ids, **keywords)
    except ValueError as error:
        if NO_LABEL_COLUMN in str(error) and "sheet" in keywords and "label_sheet" not in options:
            apart = {name: value for name, value in options.items() if name != "sheet"}
            return _read(path, apart, ids, form)
        own_flags = r"--(no-)?(id-column|sheet|format|encoding|separator|header)"
        message = re.sub(own_flags, r"--\1label-\2", str(error))
        hint = "" if "labels" in options else " If the labels are in another file, give --labels."
        raise ValueError(message + hint) from None
    how = io.Options(format=keywords.get("format"), encoding=keywords.get("encoding", "utf-8"))
    stored = find_format(Path(path), how)
    warn_of_unused(path, [stored, "table" * (stored in ("csv", "xlsx"))], options, "label_")
    return labels


def _list_for_named_objects(
    labels: Labels, ids: Ids, path: str, form: Form, shared: bool
) -> Labels:
    if form.layout != "pairs":
        if not shared:
            note(f"{path} has no IDs, so its labels go to the objects in the order {some(ids)}.")
        return labels
    ranks = _ranks(ids)
    if ranks is None:
        raise ValueError(
            f"{path} has no IDs, and a list of pairs gives its objects no order. "
            "Add a column of IDs."
        )
    return [labels[rank] for rank in ranks]


def _ranks(names: Sequence[str]) -> np.ndarray | None:
    """Each name's place, if the names are consecutive numbers in any order."""
    if not all(map(str.isdecimal, names)):
        return None
    ranks = np.array(names, dtype=float)
    ranks -= ranks.min()
    return ranks.astype(int) if np.array_equal(np.sort(ranks), np.arange(len(names))) else None


def _match(labels: pd.Series, ids: Ids, has_ids: bool, path: str) -> Labels:
    """One label for each object: by ID, or by position where either side has none."""
    names = None if isinstance(labels.index, pd.RangeIndex) else list(labels.index)
    if names is None or not has_ids:
        if len(labels) != len(ids):
            raise ValueError(
                f"{path}: there are {len(labels)} labels for {len(ids)} objects, and without IDs "
                "on both sides they go by position. Give one for each, blank if there is none."
            )
        if names and (ranks := _ranks(names)) is not None:
            return labels.iloc[np.argsort(ranks)].tolist()
        if names:
            note(f"{path}: the objects have no IDs, so the labels were matched by position.")
        return labels.tolist()
    known, table = set(ids), labels.to_dict()
    absent = [name for name in ids if name not in table]
    extra = [name for name in names if name not in known]
    if absent and extra:
        message = (
            f"{path} has no row for {some(absent)}, and has rows for {some(extra)}, which are not "
            "among the objects. Spell the IDs alike."
        )
        if len(absent) == len(ids):
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    return [table.get(name) for name in ids]
