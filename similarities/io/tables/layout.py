"""Where the header and the IDs are in a table that holds a matrix."""

from dataclasses import dataclass

import numpy as np

from similarities.io.names import ID_NAME, LABEL_NAME, is_named, is_numbering, key
from similarities.io.source import SourceFile
from similarities.io.tables.grid import TOP_ROWS, Cells
from similarities.io.tables.numbers import BLANK, MISSING, NUMBER, UNSURE, WORD
from similarities.io.triangles import has_plain_diagonal, staircase


@dataclass(frozen=True)
class TableLayout:
    """The header's row, the first row of data, and the column of IDs if the header shows it."""

    header: int | None
    start: int
    id_column: int | None = None


def find_layout(grid: Cells, source: SourceFile) -> TableLayout:
    top = possible_headers(grid)
    if source.header is not False:
        for i in top:
            if (j := _mirroring_column(grid, i, source)) is not None:
                return TableLayout(i, i + 1, j)
        if (header := find_header(grid, top, source)) is not None:
            return TableLayout(header, header + 1)
    start = _first_data_row(grid, source)
    if source.header or (source.header is None and _numbers_the_columns(grid, start)):
        return TableLayout(start, start + 1)
    return TableLayout(None, start)


def is_plainly_a_table(grid: Cells, layout: TableLayout) -> bool:
    """Whether the header rules out a list of pairs, though its numbers look like a pair's value."""
    if layout.id_column is not None:
        return True
    i = layout.start if layout.header is None else layout.header
    if i >= grid.height or not grid.count(i, NUMBER, UNSURE):
        return False
    edges = [j for j in (0, 1, grid.width - 1) if j < grid.width]
    words = {grid.text(i, j) for j in edges}
    telling = {word for word in words if key(word) in ("id", "name") or is_named(word, LABEL_NAME)}
    below = range(i + 1, min(grid.height, 5000))
    return bool(telling.difference(*(grid.column(j, below) for j in edges)))


def possible_headers(grid: Cells) -> range:
    """The rows that have nothing but titles and notes above them."""
    for i in range(min(grid.height, TOP_ROWS)):
        is_note = grid.count(i) <= 2 and grid.types[i, 0] == WORD and grid.width > 2
        if grid.count(i, NUMBER, UNSURE) and not is_note:
            break
    return range(i + 1)


def _mirroring_column(grid: Cells, i: int, source: SourceFile) -> int | None:
    """The column that repeats the names in row i, as the IDs of a square matrix do."""
    names, below = grid.header(i), range(i + 1, grid.height)
    if not below or grid.count(i) < 2:
        return None
    for j in dict.fromkeys([*range(min(3, grid.width)), grid.width - 1]):
        across = [key(name) for c, name in enumerate(names) if name and c != j]
        down = [key(name) for name in grid.column(j, below) if name]
        shared = set(across) & set(down)
        if len(shared) < 2 or len(shared) * 2 <= min(len(across), len(down)):
            continue
        if j + 1 < grid.width and key(names[j + 1]) in shared and grid.is_wordy(j + 1, below):
            continue  # a second column of IDs, as in a list of pairs
        if (grid.types[below, j] == WORD).any():
            return j
        # Numbers prove less: any symmetric matrix repeats its first row in its first column.
        corner = grid.types[i, 0] if names[0] else BLANK
        if j or corner not in (BLANK, WORD) or not len(shared) == len(down) == len(set(down)):
            continue
        shifted = names[0] != grid.text(i, 0)
        if corner == WORD or shifted or source.header or np.diag(grid.types[i:]).any():
            return j
        if not all(name.isdecimal() for name in names[1:]):
            continue
        if len(down) > 2 and is_numbering(down):
            return j
        raise grid.unclear_header(i, 1)
    return None


def find_header(grid: Cells, top: range, source: SourceFile) -> int | None:
    """The row with the most distinct names, among those that look like a header."""
    chosen = {key(c) for c in (source.id_column, source.label_column) if isinstance(c, str)}
    best, most = None, 0
    for i in top:
        names, below = grid.header(i), range(i + 1, grid.height)
        in_use = np.count_nonzero((grid.types[i + 1 :] >= NUMBER).any(axis=0))
        if grid.count(i) * 2 < in_use or (grid.count(i) < 2 and grid.width > 2):
            continue
        # A word above a column of numbers names it.
        words = np.flatnonzero(grid.types[i] == WORD)[:50]
        naming = sum(not grid.is_wordy(j, below) for j in words)
        worded = naming > 0 and naming >= min(grid.count(i, NUMBER, UNSURE), 25)
        known = any(is_named(names[0], kind) for kind in (ID_NAME, LABEL_NAME)) or any(
            key(names[j]) in chosen for j in words
        )
        if worded or known or _has_blank_corner(grid, i, names):
            distinct = len(set(names) - {""}) + known
            if distinct >= most:
                best, most = i, distinct
    return best


def _has_blank_corner(grid: Cells, i: int, names: list[str]) -> bool:
    below = range(i + 1, grid.height)
    if grid.types[i, 0] or not below or not all(names[1:]) or not grid.types[below, 0].all():
        return False
    if grid.is_wordy(0, below):
        return True
    whole_and_distinct = (
        all(map(str.isdecimal, ids)) and len(set(ids)) == len(ids)
        for ids in (names[1:], grid.column(0, below))
    )
    return bool(np.diag(grid.types[i:]).any()) and all(whole_and_distinct)


def _first_data_row(grid: Cells, source: SourceFile) -> int:
    """Skip the titles above a table that has no header."""
    holds_values = (grid.types == MISSING).any(axis=1) | (grid.types >= NUMBER).any(axis=1)
    start = int(holds_values.argmax())
    for i in possible_headers(grid)[start:-1]:
        if grid.has_gap_below(i) and grid.count(i + 1) > grid.count(i) + 1:
            start = i + 1
    # The first object of a lower triangle without its diagonal has only a name.
    body = grid.types[start:, 1:] != BLANK
    if start and not grid.has_gap_below(start - 1) and grid.types[start, 0] == WORD:
        has_diagonal = source.diagonal
        if staircase(body) == "lower":
            if has_diagonal is None:
                has_diagonal = has_plain_diagonal(grid.values[start:, 1:])
            return start - (not has_diagonal)
    return start


def _numbers_the_columns(grid: Cells, i: int) -> bool:
    """Whether row i is 0, 1, 2, … or 1, 2, 3, … above the columns, and not data."""
    names = grid.row(i)[int(grid.types[i, 0] == WORD) :]
    rows = grid.height - i
    if len(names) < 3 or rows in (1, len(names)) or not is_numbering(names):
        return False
    if rows == len(names) + 1:
        return True
    if len(names) < 5 and not (grid.values[i:] % 1 > 0).any():
        return False
    raise grid.unclear_header(i, grid.width - len(names))
