"""From flags to the keywords of the library, with a warning for those that have no effect."""

import warnings
from collections.abc import Iterable
from inspect import signature
from pathlib import Path
from typing import Any

from simsvc.cli.data import Options

KERNEL = ("kind", "missing", "symmetrize", "normalize", "conversion", "gamma", "repair")
# For each flag that describes a file: the ways of storing it, and the layouts, that it is for.
_GRIDS = {"table", "pairs", "series"}
_APPLIES = {
    "sheet": ({"xlsx"}, "workbooks"),
    "variable": ({"npz", "mat"}, ".npz and .mat files"),
    "separator": ({"csv"}, "tables in text files"),
    "decimal": (_GRIDS, "tables"),
    "header": (_GRIDS, "tables"),
    "id_column": ({"table", "series"}, "tables with a row for each object"),
    "diagonal": ({"table"}, "triangles in tables"),
    "value_column": ({"pairs"}, "lists of pairs"),
    "rater_column": ({"pairs"}, "lists of pairs"),
    "repeated": ({"pairs"}, "lists of pairs"),
}


def for_estimator(options: Options, *names: str, seeded: bool = True) -> Options:
    """The library's keywords for those of these options that were given."""
    renamed = {"jobs": "n_jobs", "seed": "random_state"}
    wanted = {*names, "random_state"} if seeded else set(names)
    return {renamed.get(k, k): v for k, v in options.items() if renamed.get(k, k) in wanted}


def for_reader(reader: Any, options: Options) -> Options:
    """The options that this reader takes."""
    options = options | {
        name: False
        for name in ("id_column", "label_column", "rater_column")
        if options.get(f"no_{name}")
    }
    if not shares_table(options) and options.get("label_column") is not False:
        options.pop("label_column", None)
    return {name: options[name] for name in signature(reader).parameters if name in options}


def shares_table(options: Options) -> bool:
    """Whether the labels are in the table of the matrix or the objects."""
    same_file = (
        "labels" not in options
        or Path(options["labels"]).resolve() == Path(options["matrix"]).resolve()
    )
    return same_file and options.get("label_sheet", options.get("sheet")) == options.get("sheet")


def warn_of_unused(path: str, form: Iterable[str], options: Options, prefix: str = "") -> None:
    """Name the flags that do not apply to a file of this form."""
    for name, (forms, what) in _APPLIES.items():
        if prefix + name in options and forms.isdisjoint(form):
            no_effect(prefix + name, f"it is for {what}, and {path} was not read as one")


def no_effect(name: str, reason: str) -> None:
    warnings.warn(f"--{name.replace('_', '-')} has no effect: {reason}.", stacklevel=2)
