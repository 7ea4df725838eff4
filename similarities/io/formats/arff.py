"""Weka's ARFF files, through SciPy: a series of numeric attributes, and a nominal class."""

import io
import re
from itertools import dropwhile

import numpy as np

from similarities.errors import InputError, Option
from similarities.io.formats.base import Format, Objects
from similarities.io.names import ID_NAME, LABEL_NAME, as_text, is_named
from similarities.io.options import one_of, parsing
from similarities.io.source import SourceFile
from similarities.io.tables.series import trimmed
from similarities.matrix import numbered, some


def signature(source: SourceFile) -> bool:
    return any(line.lstrip().lower().startswith("@relation") for line in source.head)


def read(source: SourceFile) -> Objects:
    from scipy.io.arff import loadarff

    text = "".join(line.strip() + "\n" for _, line in source.lines())
    with parsing("an ARFF file of numeric and nominal attributes, in ASCII and not sparse"):
        records, meta = loadarff(io.StringIO(text))
    _check_lengths(text, len(meta.names()))
    types = dict(zip(meta.names(), meta.types(), strict=True))
    # By Weka's convention the class is the last attribute that can be one.
    named = [name for name in types if is_named(name, LABEL_NAME)]
    label = (named or [name for name in types if types[name] == "nominal"] or [None])[-1]
    earlier = source.like.get("label_column")
    label = earlier if earlier in types else label
    if (chosen := source.label_column) is not None:
        label = {str(j): name for j, name in enumerate(types, 1)}.get(str(chosen), chosen or None)
        if label is not None and label not in types:
            raise InputError(
                f"there is no attribute {label!r}.", one_of("label_column", some(types))
            )
    elif not named:
        said = f"the labels are the attribute {label!r}" if label else "no attribute is nominal"
        source.note(f"{said}; ", Option("label_column"), " names the class.")
    source.choices["label_column"] = label
    ids = next((name for name in types if name != label and is_named(name, ID_NAME)), None)
    rest = [name for name in types if name not in (label, ids)]
    if {types[name] for name in rest} != {"numeric"} and [types[n] for n in rest] != ["relational"]:
        odd = some(name for name in rest if types[name] != "numeric")
        raise InputError(f"a series needs numeric attributes, unlike {odd}. Remove those.")
    # The UEA archive stores several channels as the rows of one relational attribute.
    rows = [np.array(row, dtype=float) for row in _values(records, rest)]
    series = [trimmed(row, f"row {i} of the data") for i, row in enumerate(rows, 1)]
    names = _texts(records[ids]) if ids else list(numbered(len(series)))
    return series, names, _texts(records[label]) if label else []


def _check_lengths(text: str, attributes: int) -> None:
    """SciPy drops the values that a row has too many."""
    lines = enumerate(text.split("\n"), 1)
    for number, line in dropwhile(lambda entry: not entry[1].lower().startswith("@data"), lines):
        if (
            line[:1] != "%"
            and re.sub("'.*?'|\".*?\"", "", line).rstrip(",").count(",") >= attributes
        ):
            raise InputError(f"line {number} has more than {attributes} values. Correct it.")


def _values(records: np.ndarray, names: list[str]) -> list:
    if records.dtype[names[0]].hasobject:
        return [np.transpose(channels.tolist()) for channels in records[names[0]]]
    return records[names].tolist()


def _texts(column: np.ndarray) -> list[str]:
    texts = [cell.decode() if isinstance(cell, bytes) else as_text(cell) for cell in column]
    return ["" if text in ("?", "nan") else text for text in texts]


FORMAT = Format("arff", "an ARFF file", signature, objects=read)
