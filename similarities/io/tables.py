"""A matrix from a table with one row for each object."""

import re
from collections.abc import Callable

import numpy as np

from similarities.io import limits
from similarities.io.grid import Grid
from similarities.io.layout import Layout
from similarities.io.names import ID_NAME, LABEL_NAME, SUMMARY_NAME, is_named, key
from similarities.io.numbers import BLANK, NUMBER, WORD
from similarities.io.options import Options, option
from similarities.io.triangles import compares_with_itself, mirrored, square_up, staircase
from similarities.matrix import ProximityMatrix

# "5 km", "ca. 3", "<0.1" and "#REF!" are spoiled values rather than labels.
_SPOILED_NUMBER = re.compile(r"^#|(^|[\s<>~≈($€£])[-+−]?\d")


def matrix_from_table(grid: Grid, layout: Layout, options: Options) -> ProximityMatrix:
    names = grid.header(layout.header)
    rows = list(range(layout.start, grid.height))
    if not rows or (grid.height == 1 and key(grid.text(0, 0)) == "id"):
        raise ValueError("there is a header but no rows of values. Check that they were saved.")
    label_at = grid.find(options.label_column, names, "label_column")
    id_at = _id_column(grid, layout, names, rows, label_at, options)
    if id_at is not None and layout.header is not None:
        rows = _without_footer(grid, id_at, rows, names, square=layout.id_column is not None)
    row_ids = None if id_at is None else grid.ids(id_at, rows)
    columns = [j for j in range(grid.width) if j not in (id_at, label_at)]
    columns = _value_columns(grid, rows, columns, names, row_ids, layout)
    if not columns:
        raise ValueError(
            f"there is no column of numbers; {grid.place(rows[0], 0)} holds "
            f"{grid.text(rows[0], 0)[:60]!r}. Check that this is the matrix, or name the "
            f"{option('separator')} or the {option('format')}."
        )
    limits.check_shape((len(rows), len(columns)))
    values = grid.numbers(rows, columns)
    column_ids = None
    if row_ids and id_at is not None:
        refuse_repeats(row_ids, lambda k: grid.place(rows[k], id_at))
    if (header := layout.header) is not None:
        column_ids = [names[j] for j in columns]
        if "" in column_ids:
            raise ValueError(
                f"{grid.place(header, columns[column_ids.index('')])} has no ID, but there are "
                "values below it. Name the column, or check its rows for a stray separator."
            )
        refuse_repeats(column_ids, lambda k: grid.place(header, columns[k]))
    filled = grid.types[rows][:, columns] != BLANK
    values, row_ids, column_ids = _square_up(values, filled, row_ids, column_ids, options)
    row_ids, column_ids = _same_objects(values, row_ids, column_ids)
    return mirrored(ProximityMatrix(np.ascontiguousarray(values), row_ids, column_ids))


def _id_column(
    grid: Grid,
    layout: Layout,
    names: list[str],
    rows: list[int],
    label_at: int | None,
    options: Options,
) -> int | None:
    if options.id_column is not None:
        return grid.find(options.id_column, names, "id_column")
    if layout.id_column is not None:
        return layout.id_column
    edges = [j for j in dict.fromkeys([0, 1, grid.width - 1]) if j < grid.width and j != label_at]
    for j in edges:
        if is_named(names[j], ID_NAME):
            return j
    if layout.header is not None and not names[0] and label_at != 0:
        return 0
    for j in edges:
        if grid.is_wordy(j, rows) and not is_named(names[j], LABEL_NAME):
            texts = grid.column(j, rows)
            # Text that often repeats is labels. A few repeats are a mistake, reported later.
            if len(set(texts)) * 3 > len(rows) * 2 and (j == 0 or len(rows) > 1):
                return j
    return None


def _without_footer(
    grid: Grid, id_at: int, rows: list[int], names: list[str], *, square: bool
) -> list[int]:
    """Drop totals and notes below a square matrix, where they cannot be objects."""
    known = set(map(key, names))
    while len(rows) > 1:
        last = rows[-1]
        name = grid.text(last, id_at)
        is_summary = is_named(name, SUMMARY_NAME)
        if not is_summary and (key(name) in known or grid.count(last) > 1 or not square):
            break
        if is_summary and key(name) in known and not _sums_the_rest(grid, rows):
            break
        if not square:
            raise ValueError(
                f"{grid.place(last, id_at)} starts a row called {name!r}, which looks like a "
                "summary. Delete the row, or rename it if it is an object."
            )
        rows = rows[:-1]
    return rows


def _sums_the_rest(grid: Grid, rows: list[int]) -> bool:
    given = grid.types[rows[-1]] == NUMBER
    total = np.nansum(grid.values[rows[:-1]], axis=0)
    return bool(np.allclose(grid.values[rows[-1], given], total[given], rtol=1e-3))


def _value_columns(
    grid: Grid,
    rows: list[int],
    columns: list[int],
    names: list[str],
    row_ids: list[str] | None,
    layout: Layout,
) -> list[int]:
    """Leave out labels, notes, totals and spacing."""
    objects = set(map(key, row_ids or ()))
    square = bool(objects) and objects <= set(map(key, names))
    types = grid.types[rows]
    filled = np.asarray(types.any(axis=0))
    wordy = (types == WORD).sum(axis=0) > (types >= NUMBER).sum(axis=0)

    def holds_values(j: int) -> bool:
        if key(names[j]) in objects:
            return True
        if is_named(names[j], LABEL_NAME) or (square and is_named(names[j], SUMMARY_NAME)):
            return False
        if not filled[j]:
            return bool(names[j]) and not square if layout.header is not None else True
        if not wordy[j]:
            return True
        return not square and holds_spoiled_numbers(grid, j, rows)

    columns = [j for j in columns if holds_values(j)]
    if layout.header is None and filled[columns].sum() == len(rows):
        return [j for j in columns if filled[j]]
    return columns


def holds_spoiled_numbers(grid: Grid, j: int, rows: list[int]) -> bool:
    return all(_SPOILED_NUMBER.search(text) for text in grid.column(j, rows) if text)


def refuse_repeats(ids: list[str], place: Callable[[int], str]) -> None:
    seen: dict[str, int] = {}
    for k, name in enumerate(ids):
        if seen.setdefault(name, k) != k:
            raise ValueError(
                f"the ID {name!r} is both in {place(seen[name])} and in {place(k)}. Give each "
                f"object its own ID, or {option('format', 'pairs')} if this is a list of pairs."
            )


def _square_up(
    values: np.ndarray,
    filled: np.ndarray,
    rows: list[str] | None,
    columns: list[str] | None,
    options: Options,
) -> tuple[np.ndarray, list[str] | None, list[str] | None]:
    """Give a triangle the row and column that it leaves out, and the same IDs on both sides."""
    if filled.all():
        return values, rows, columns
    ids = rows or columns
    if rows and columns:
        if set(map(key, rows)) == set(map(key, columns)):
            if staircase(filled) != "upper, flush left" or rows != columns or len(rows) < 3:
                return values, rows, columns
        elif rows[: len(columns) - 1] == columns[1:] and len(columns) > 1:
            ids = [columns[0], *rows]
        elif columns[: len(rows) - 1] == rows[1:] and len(rows) > 1:
            ids = [rows[0], *columns]
        elif rows[:-1] == columns or columns[:-1] == rows:
            ids = max(rows, columns, key=len)
        elif len(rows) != len(columns) or len(rows) < 3:
            return values, rows, columns
    square = square_up(values, filled, len(ids) if ids else None, options.diagonal)
    return (values, rows, columns) if square is None else (square, ids, ids)


def _same_objects(
    values: np.ndarray, rows: list[str] | None, columns: list[str] | None
) -> tuple[list[str] | None, list[str] | None]:
    """Spell the IDs of a square matrix alike on both sides."""
    if values.shape[0] != values.shape[1] or rows == columns:
        return rows, columns
    if rows and columns:
        spelled = {key(name): name for name in rows}
        if len(spelled) == len(rows) and set(spelled) == set(map(key, columns)):
            return rows, [spelled[key(name)] for name in columns]
    elif len(values) > 1 and compares_with_itself(values):
        return rows or columns, rows or columns
    return rows, columns
