"""Lists with one pair of objects on each row."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from similarities.io import limits
from similarities.io.grid import TOP_ROWS, Grid
from similarities.io.names import (
    ID_NAME,
    LABEL_NAME,
    SUMMARY_NAME,
    is_named,
    key,
    warn_of_lookalikes,
)
from similarities.io.numbers import MISSING, NUMBER, UNSURE, WORD
from similarities.io.options import Options, option
from similarities.io.triangles import mirrored
from similarities.matrix import ProximityMatrix

_SIDES = [
    ("a", "b"),
    ("i", "j"),
    ("from", "to"),
    ("source", "target"),
    ("query", "reference"),
    ("query", "target"),
    ("query", "subject"),
    ("first", "second"),
    ("left", "right"),
    ("row", "column"),
    ("row", "col"),
]
_RATER = re.compile("(rater|judge|expert|annotator|observer|participant|subject|worker)(id|name)?")
_KINDS = {
    "similarity": "similarity",
    "sim": "similarity",
    "dissimilarity": "dissimilarity",
    "distance": "dissimilarity",
    "dist": "dissimilarity",
}
_VALUE = re.compile("|".join([*_KINDS, "value", "rating", "score", "proximity", "weight"]))


@dataclass(frozen=True)
class PairList:
    """The rows of a grid that hold pairs, and the columns of their two IDs."""

    grid: Grid
    names: list[str]
    rows: range
    sides: tuple[int, int]


def find_pairs(grid: Grid, options: Options) -> PairList | None:
    """Read the grid as a list of pairs, or return None if it looks like a matrix."""
    forced = options.format == "pairs" or bool(options.value_column or options.rater_column)
    header, start = _find_header(grid, options)
    names = grid.header(header)
    stop = grid.height
    while stop > start and _is_footer(grid, stop - 1):
        stop -= 1
    rows = range(start, stop)
    if grid.width < 3 or not rows:
        if forced:
            raise ValueError(
                "a list of pairs needs rows of two IDs and a value. Add what it lacks."
            )
        return None
    named = _named_sides(names)
    if named and (forced or any(is_named(name, _VALUE) for name in names)):
        return PairList(grid, names, rows, named)
    if grid.width > 50 and not forced:
        return None
    taken = {
        grid.find(options.rater_column, names, "rater_column"),
        grid.find(options.value_column, names, "value_column"),
    }
    free = [
        j
        for j, name in enumerate(names)
        if j not in taken and not is_named(name, _RATER) and not is_named(name, _VALUE)
    ]
    if header is not None and not names[0] and len(free) > 2:
        free = free[1:]  # the row numbers that R and pandas write
    wordy = [j for j in free if grid.is_wordy(j, rows)]
    sides = named if named and set(named) <= set(wordy) else wordy if len(wordy) > 1 else free
    if len(sides) < 2:
        if forced:
            raise ValueError("there are no two columns of IDs. Call them 'a' and 'b'.")
        return None
    pairs = PairList(grid, names, rows, (sides[0], sides[1]))
    return pairs if forced or _looks_like_pairs(pairs, options) else None


def _find_header(grid: Grid, options: Options) -> tuple[int | None, int]:
    """The header, if any, and the first row of data."""
    top = range(min(grid.height, TOP_ROWS))
    full = [i for i in top if grid.count(i) >= 3]
    start = next((i for i in full if grid.count(i, NUMBER, UNSURE, MISSING)), grid.height)
    above = [i for i in full if i < start]
    if not above and not options.header:
        # Pairs with a blank value may come first. Unlike notes, their IDs come again.
        ids = {grid.text(i, j) for i in top[start:] for j in (0, 1) if j < grid.width} - {""}
        while start and grid.count(start - 1) == 2 and ids & set(grid.row(start - 1)[:2]):
            start -= 1
    if options.header is False or not above:
        return (start, start + 1) if options.header and start in top else (None, start)
    header = max(above, key=lambda i: len(set(grid.row(i)) - {""}))
    # A first pair with a spoiled value is no header: its IDs come again.
    later = {grid.text(i, j) for i in top[header + 1 :] for j in (0, 1)}
    spoiled = {grid.text(header, 0), grid.text(header, 1)} & (later - {""})
    if spoiled and not options.header and not any(is_named(n, _VALUE) for n in grid.row(header)):
        return None, header
    return header, header + 1


def _is_footer(grid: Grid, i: int) -> bool:
    filled = [text for text in grid.row(i)[:50] if text]
    return len(filled) == 1 or (is_named(filled[0], SUMMARY_NAME) and grid.count(i, WORD) == 1)


def _named_sides(names: list[str]) -> tuple[int, int] | None:
    """Columns with names such as from and to, or item1 and item2."""
    keys = [key(name) for name in names[:50]]
    stems = [(k, k[:-1] + {"1": "2", "a": "b"}[k[-1]]) for k in keys if k[-1:] in ("1", "a")]
    for first, second in _SIDES + stems:
        if first in keys and second in keys and not first.isdecimal():
            return keys.index(first), keys.index(second)
    return None


def _looks_like_pairs(pairs: PairList, options: Options) -> bool:
    grid, names, (j, k) = pairs.grid, pairs.names, pairs.sides
    rows = pairs.rows[:5000]
    a, b = grid.column(j, rows), grid.column(k, rows)
    numeric = int((grid.types[rows] >= NUMBER).any(axis=0).sum())
    if not numeric or options.label_column or options.id_column:
        return False
    repeats, overlap = len(set(a)) < len(a), bool((set(a) & set(b)) - {""})
    if grid.is_wordy(j, rows) and grid.is_wordy(k, rows):
        if any(is_named(names[c], kind) for c in (j, k) for kind in (LABEL_NAME, ID_NAME)):
            return False
        if overlap or (repeats and len(set(b)) < len(b)):
            return True
        # Otherwise one column may hold IDs and the other labels.
        return k == j + 1 and (numeric == 1 or (numeric < len(a) and not any(names)))
    if not all(name.isdecimal() for name in a + b):
        return False
    if any(is_named(name, _VALUE) for name in names):
        return True
    distinct = len(set(zip(a, b, strict=True))) == len(a)
    if not (repeats and overlap and distinct and grid.width == 3 and (j, k) == (0, 1)):
        return False
    block = grid.values[rows]
    if len(a) > 3:
        return True
    if np.array_equal(block, block.T) or any(map(str.__eq__, a, b)) or len({*a, *b}) != 3:
        return False
    raise ValueError(
        "these three rows could be pairs with numbers for IDs, or a 3 × 3 matrix. "
        f"Give {option('format', 'pairs')} or {option('format', 'table')}."
    )


def ratings_from_pairs(pairs: PairList, options: Options) -> tuple[pd.DataFrame, str]:
    """Columns a, b, value and perhaps rater, indexed by row of the grid; and the values' kind."""
    grid, names, rows = pairs.grid, pairs.names, pairs.rows
    others = [j for j in range(grid.width) if j not in pairs.sides]
    rater = grid.find(options.rater_column, names, "rater_column")
    if options.rater_column is None:
        rater = next((j for j in others if is_named(names[j], _RATER)), None)
    value = grid.find(options.value_column, names, "value_column")
    if value is None:
        value = _value_column(pairs, [j for j in others if j != rater])
    columns = {
        "value": grid.numbers(rows, [value])[:, 0],
        "a": grid.ids(pairs.sides[0], rows),
        "b": grid.ids(pairs.sides[1], rows),
    }
    frame = pd.DataFrame(columns, index=rows)[["a", "b", "value"]]
    warn_of_lookalikes([*frame["a"].unique(), *frame["b"].unique()], "objects")
    if rater is not None:
        frame["rater"] = grid.ids(rater, rows)
    return frame, _KINDS.get(key(names[value]), "auto")


def _value_column(pairs: PairList, free: list[int]) -> int:
    grid, names = pairs.grid, pairs.names
    named = [j for j in free if is_named(names[j], _VALUE)]
    numeric = [
        j for j in free if not grid.is_wordy(j, pairs.rows) and (j or names[j] or not any(names))
    ]
    # Programs that write no header, such as Mash and BLAST, put the value right after the IDs.
    after = [j for j in numeric if j > max(pairs.sides)]
    candidates = named or (numeric if any(names) else after[:1] or numeric) or free
    if len(candidates) != 1:
        raise ValueError(
            "it is not clear which column holds the values. "
            f"Give {option('value_column')} one of {grid.choices(candidates, names)}."
        )
    return candidates[0]


def matrix_from_pairs(pairs: PairList, options: Options) -> ProximityMatrix:
    frame, kind = ratings_from_pairs(pairs, options)
    rows, columns = pd.Index(frame["a"].unique()), pd.Index(frame["b"].unique())
    every_cell = len(frame.drop_duplicates(["a", "b"])) == len(rows) * len(columns)
    if rows.isin(columns).any() and not every_cell:
        rows = columns = pd.Index(pd.unique(frame[["a", "b"]].to_numpy().ravel()))
    layers, raters = pd.factorize(frame["rater"]) if "rater" in frame else (0, [None])
    shape = len(rows), len(columns), len(raters)
    limits.check_shape(shape if "rater" in frame else shape[:2])
    cells = rows.get_indexer(frame["a"]), columns.get_indexer(frame["b"]), layers
    frame = frame.assign(cell=np.ravel_multi_index(cells, shape)).dropna(subset="value")
    by_cell = frame.groupby("cell", sort=False)["value"]
    if options.repeated is None:
        _refuse_conflicts(frame, by_cell.transform("first"), pairs)
    merged = by_cell.agg(options.repeated or "first")
    values = np.full(shape, np.nan)
    values.flat[merged.index.to_numpy()] = merged.to_numpy()
    values = values if "rater" in frame else values[:, :, 0]
    return mirrored(ProximityMatrix(values, list(rows), list(columns), kind=kind))


def _refuse_conflicts(frame: pd.DataFrame, first: pd.Series, pairs: PairList) -> None:
    conflicts = frame[frame["value"] != first]
    if conflicts.empty:
        return
    later = conflicts.iloc[0]
    earlier = frame[frame["cell"] == later["cell"]].iloc[0]
    where = [
        f"{row['value']:g} ({pairs.grid.place(row.name, pairs.sides[0])})"
        for row in (earlier, later)
    ]
    raise ValueError(
        f"the pair {later['a']!r}, {later['b']!r} is both {where[0]} and {where[1]}. Delete one, "
        f"name a column of raters with {option('rater_column')}, or give {option('repeated')} "
        "one of 'mean', 'first', 'last'."
    )
