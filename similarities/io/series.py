"""Tables with one series on each row."""

import numpy as np

from similarities.io import limits
from similarities.io.grid import Grid
from similarities.io.labels import label_texts
from similarities.io.layout import find_header, possible_headers
from similarities.io.names import ID_NAME, LABEL_NAME, SUMMARY_NAME, is_named, is_numbering
from similarities.io.numbers import NUMBER, UNSURE
from similarities.io.options import Options, option
from similarities.io.tables import holds_spoiled_numbers, refuse_repeats
from similarities.matrix import numbered


def read(
    grid: Grid, options: Options, *, is_ucr: bool
) -> tuple[list[np.ndarray], list[str], list[str]]:
    """Return the series, their IDs and their labels. UCR files have the label first."""
    header, start = _find_header(grid, options)
    names, rows = grid.header(header), list(range(start, grid.height))
    if not rows:
        raise ValueError("there are no rows of numbers. Put each series on a row.")
    limits.check_objects(len(rows))
    texts = [
        j
        for j in range(grid.width)
        if grid.is_wordy(j, rows) and (j == 0 or not holds_spoiled_numbers(grid, j, rows))
    ]
    id_at, label_at = _side_columns(grid, names, rows, texts, options)
    if header is None and not texts and options.label_column is None and id_at is None:
        label_at = 0 if is_ucr or _starts_with_labels(grid, rows) else None
    columns = [j for j in range(grid.width) if j not in (id_at, label_at, *texts)]
    if header is not None and not names[0]:
        columns = [j for j in columns if j]  # the row numbers that R and pandas write
    ids = list(numbered(len(rows))) if id_at is None else grid.ids(id_at, rows)
    if id_at is not None:
        refuse_repeats(ids, lambda k: grid.place(rows[k], id_at))
    if is_named(grid.text(rows[-1], 0), SUMMARY_NAME) and grid.text(rows[-1], 0) not in grid.column(
        0, rows[:-1]
    ):
        raise ValueError(
            f"{grid.place(rows[-1], 0)} starts what looks like a summary. "
            "Delete the row, or rename it if it is a series."
        )
    series = []
    for i, values in zip(rows, grid.numbers(rows, columns), strict=True):
        given = np.flatnonzero(~np.isnan(values))
        if not len(given):
            raise ValueError(f"the row at {grid.place(i, 0)} has no numbers. Fill or delete it.")
        if given[-1] >= len(given):
            raise ValueError(
                f"{grid.place(i, columns[int(np.isnan(values).argmax())])} is a gap inside a "
                "series. Fill it; only the end of a row may be blank."
            )
        series.append(values[: len(given)])
    return series, ids, [] if label_at is None else label_texts(grid, label_at, rows)


def _find_header(grid: Grid, options: Options) -> tuple[int | None, int]:
    top = possible_headers(grid)
    header = None if options.header is False else find_header(grid, top, options)
    if header is not None:
        return header, header + 1
    start = top[-1] if grid.count(top[-1], NUMBER, UNSURE) else grid.height
    # Notes such as "Rows, 12" end at a blank row; without one they are short series.
    while start and grid.count(start - 1, NUMBER) and not grid.has_gap_below(start - 1):
        start -= 1
    if start == grid.height:
        return None, start
    if options.header is None and grid.width > 3 and is_numbering(grid.row(start)):
        raise ValueError(
            f"the numbers from {grid.place(start, 0)} on could be a header or a series. "
            f"Give {option('header', True)} or {option('header', False)}."
        )
    return (start, start + 1) if options.header else (None, start)


def _side_columns(
    grid: Grid, names: list[str], rows: list[int], texts: list[int], options: Options
) -> tuple[int | None, int | None]:
    """The columns of IDs and of labels: as chosen, as named, or by whether their text repeats."""
    id_at = grid.find(options.id_column, names, "id_column")
    label_at = grid.find(options.label_column, names, "label_column")
    free = [j for j in range(grid.width) if j not in (id_at, label_at)]
    if options.label_column is None:
        label_at = next((j for j in free if is_named(names[j], LABEL_NAME)), None)
    if options.id_column is None:
        named = [j for j in free if is_named(names[j], ID_NAME)]
        distinct = [
            j for j in texts if j != label_at and len(set(grid.column(j, rows))) == len(rows)
        ]
        corner = [0] if any(names) and not names[0] and 0 in free else []
        id_at = next(iter(named + distinct + corner), None)
    rest = [j for j in texts if j not in (id_at, label_at)]
    if options.label_column is None and label_at is None and rest:
        if len(rest) > 1:
            raise ValueError(
                "it is not clear which column holds the labels. "
                f"Give {option('label_column')} one of {grid.choices(rest, names)}."
            )
        label_at = rest[0]
    return id_at, label_at


def _starts_with_labels(grid: Grid, rows: list[int]) -> bool:
    """Whether the first of a table's bare numbers is a class, as in the UCR archive."""
    values = grid.values[rows]
    with np.errstate(invalid="ignore"):
        whole = ~(values % 1 > 0).any(axis=0)
    if grid.width < 2 or not whole[0]:
        return False
    if not whole[1] and 1 < len(np.unique(values[:, 0])) < len(rows):
        return True
    raise ValueError(
        "the whole numbers in the first column could be labels, IDs or the start of each series. "
        f"Give {option('label_column', 1)}, {option('id_column', 1)} or "
        f"{option('label_column', False)}, or add a header."
    )
