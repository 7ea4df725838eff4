"""Parsing the middles of long lines in bulk. Their ends may be IDs or labels."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from similarities.io.tables.numbers import BLANK, MISSING, NUMBER
from similarities.runtime.parallel import map_threads

Line = tuple[int, str]
Parsed = tuple[np.ndarray, np.ndarray]  # types and values

_GAPS = {"": BLANK, "NA": MISSING}
# Characters at each end of a line that are left to be read cell by cell.
_EDGE = 120
_CHARACTERS_PER_TASK, _TASKS_AHEAD = 2**20, 16
# pandas parses faster than NumPy, but starts more slowly, and once rounded the last digit wrongly.
_PANDAS_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_WORTH_PANDAS = 25_000


class Middle(NamedTuple):
    left: str
    types: np.ndarray
    values: np.ndarray
    right: str


def with_middles(
    lines: Iterable[Line], separator: str, decimal: str | None
) -> Iterator[tuple[int, str, Middle | None]]:
    """Yield each line with its middle, or with None if it is short or not plain numbers."""
    groups = _groups(lines)
    while ahead := list(islice(groups, _TASKS_AHEAD)):
        middles = map_threads(partial(_middles, separator, decimal), ahead, -1)
        for (number, line), middle in zip(chain(*ahead), chain(*middles), strict=True):
            yield number, line, middle


def _groups(lines: Iterable[Line]) -> Iterator[list[Line]]:
    group, size = [], 0
    for entry in lines:
        group.append(entry)
        size += len(entry[1]) + 100
        if size > _CHARACTERS_PER_TASK:
            yield group
            group, size = [], 0
    yield group


def _middles(separator: str, decimal: str | None, lines: list[Line]) -> list[Middle | None]:
    cuts = [_cut(line, separator, decimal) for _, line in lines]
    texts = [cut[1] for cut in cuts if cut]
    parsed = iter(_all_at_once(texts, separator) or [_cells(text, separator) for text in texts])
    return [
        Middle(cut[0], *cells, cut[2]) if cut and (cells := next(parsed)) else None for cut in cuts
    ]


def _cut(line: str, separator: str, decimal: str | None) -> tuple[str, str, str] | None:
    if len(line) <= 4 * _EDGE:
        return None
    start, stop = line.find(separator, _EDGE), line.rfind(separator, 0, -_EDGE)
    left, middle, right = line[:start], line[start + 1 : stop], line[stop + 1 :]
    if not 0 < start < stop or left.count('"') % 2 or right.count('"') % 2:
        return None
    if decimal != "." and "." in middle:
        return None
    return left, middle.replace(",", ".") if decimal == "," != separator else middle, right


def _all_at_once(texts: list[str], separator: str) -> list[Parsed | None] | None:
    if separator == " ":  # a run of spaces is one separator, so they do not count the cells
        return None
    try:
        values = _parse(separator.join(texts), separator)
    except ValueError:
        return None
    ends = np.cumsum([text.count(separator) + 1 for text in texts])
    return [(_types(part), part) for part in np.split(values, ends[:-1])]


def _cells(text: str, separator: str) -> Parsed | None:
    with suppress(ValueError):
        values = _parse(text, separator)
        return _types(values), values
    cells = text.split(None if separator == " " else separator)
    types = np.array([_GAPS.get(cell, NUMBER) for cell in cells], np.uint8)
    values = np.full(len(cells), np.nan)
    try:
        if numbers := [cell for cell in cells if cell not in _GAPS]:
            values[types == NUMBER] = _parse(separator.join(numbers), separator)
    except ValueError:
        return None
    types[np.isnan(values) & (types == NUMBER)] = MISSING
    return types, values


def _types(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.uint8(MISSING), np.uint8(NUMBER))


def _parse(numbers: str, separator: str) -> np.ndarray:
    if not numbers or numbers.isspace():
        raise ValueError("no numbers")
    if _PANDAS_IS_EXACT and len(numbers) > _WORTH_PANDAS and separator in ",;\t|":
        # As one column, since pandas pays for each column. NumPy judges what it does not take.
        with suppress(ValueError):
            column = pd.read_csv(
                io.BytesIO(numbers.encode()),
                sep="\x1f",
                lineterminator=separator,
                header=None,
                dtype=np.float64,
                na_filter=False,
                skip_blank_lines=False,
                quoting=csv.QUOTE_NONE,
                low_memory=False,
            ).to_numpy()
            if not numbers.endswith(separator):
                return column[:, 0]
    delimiter = None if separator == " " else separator
    return np.loadtxt([numbers], delimiter=delimiter, comments=None, ndmin=1)
