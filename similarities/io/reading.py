"""Reading a matrix, or ratings, from a file of any format."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from similarities.io import arrays, libsvm, phylip
from similarities.io.layout import find_layout, is_plainly_a_table
from similarities.io.options import Column, FilePath, Options, about
from similarities.io.pairs import find_pairs, matrix_from_pairs, ratings_from_pairs
from similarities.io.sources import ARRAY_FORMATS, find_format, open_grid
from similarities.io.tables import matrix_from_table
from similarities.matrix import ProximityMatrix, numbered


class Form(NamedTuple):
    """How a file is stored, and whether it holds a "table" or "pairs"; else the format again."""

    stored: str
    layout: str


def read_matrix(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    variable: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    diagonal: bool | None = None,
    id_column: Column = None,
    label_column: Column = None,
    value_column: Column = None,
    rater_column: Column = None,
    repeated: str | None = None,
) -> ProximityMatrix:
    """Read proximities from a table, a workbook, a list of pairs, PHYLIP, LIBSVM or arrays.

    Missing cells are NaN, a triangle is mirrored, and several raters or matrices come back as
    a stack rows × columns × k. No option is needed unless a ``ValueError`` asks for it.

    Parameters
    ----------
    path : str or Path
    format : {"csv", "tsv", "xlsx", "table", "pairs", "phylip", "libsvm", "npy", "npz", "mat"}
        "table" and "pairs" give the layout of a text file or a sheet.
    encoding : str
        Of a text file.
    sheet : str or int
        A sheet's name, or its number counted from 1.
    variable : str
        In an .npz or .mat file.
    separator : str
        One character. A space stands for any run of spaces and tabs.
    decimal : {".", ","}
        The decimal mark in numbers such as 1,234.
    header : bool
        Whether the first row below any titles names the columns.
    diagonal : bool
        Whether a triangle without IDs includes its diagonal.
    id_column, label_column : str, int or False
        A table's columns that hold no proximities, by name or counted from 1; False for none.
    value_column, rater_column : str, int or False
        The same for a list of pairs.
    repeated : {"mean", "first", "last"}
        What to keep of a pair that is listed again with another value.
    """
    options = Options(
        format=format,
        encoding=encoding,
        sheet=sheet,
        variable=variable,
        separator=separator,
        decimal=decimal,
        header=header,
        diagonal=diagonal,
        id_column=id_column,
        label_column=label_column,
        value_column=value_column,
        rater_column=rater_column,
        repeated=repeated,
    )
    with about(path):
        return read_with_form(Path(path), options)[0]


def read_with_form(path: Path, options: Options) -> tuple[ProximityMatrix, Form]:
    format = find_format(path, options)
    form = Form(format, format)
    if format in ARRAY_FORMATS:
        return arrays.read_matrix(path, format, options.variable), form
    if format == "phylip":
        return phylip.read(path, options.encoding), form
    if format == "libsvm":
        return libsvm.read(path, options.encoding)[0], form
    with open_grid(path, format, options) as grid:
        layout = None if options.format == "pairs" else find_layout(grid, options)
        is_table = options.format == "table" or (layout and is_plainly_a_table(grid, layout))
        if not is_table and (pairs := find_pairs(grid, options)):
            return matrix_from_pairs(pairs, options), Form(format, "pairs")
        assert layout is not None
        return matrix_from_table(grid, layout, options), Form(format, "table")


def read_ratings(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    variable: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    value_column: Column = None,
    rater_column: Column = None,
) -> pd.DataFrame:
    """Read ratings as a DataFrame with the columns a, b, value and rater.

    The file is a list of pairs, or an array with one matrix for each rater. Blank ratings are
    left out and repeated ones are kept. Raters without names are numbered from "0". The options
    are those of `read_matrix`, and ``attrs["kind"]`` is the kind that the file states, or "auto".
    """
    options = Options(
        format=format or "pairs",
        encoding=encoding,
        sheet=sheet,
        variable=variable,
        separator=separator,
        decimal=decimal,
        header=header,
        value_column=value_column,
        rater_column=rater_column,
    )
    with about(path):
        stored = find_format(Path(path), options)
        if stored in ("csv", "xlsx") and format != "table":
            with open_grid(Path(path), stored, options) as grid:
                table = format != "pairs" and is_plainly_a_table(grid, find_layout(grid, options))
                pairs = None if table else find_pairs(grid, options)
                if pairs:
                    frame, kind = ratings_from_pairs(pairs, options)
                    return _tidy(frame, kind)
        matrix, _ = read_with_form(Path(path), replace(options, format=format))
    return _tidy(_cells_as_ratings(matrix), matrix.kind)


def _cells_as_ratings(matrix: ProximityMatrix) -> pd.DataFrame:
    stack = np.atleast_3d(matrix.values)
    rater, a, b = np.nonzero(~np.isnan(np.moveaxis(stack, 2, 0)))
    rows = np.array(matrix.row_ids or numbered(stack.shape[0]), dtype=object)
    columns = np.array(matrix.column_ids or numbered(stack.shape[1]), dtype=object)
    return pd.DataFrame(
        {"a": rows[a], "b": columns[b], "value": stack[a, b, rater], "rater": rater.astype(str)}
    )


def _tidy(frame: pd.DataFrame, kind: str) -> pd.DataFrame:
    frame = frame if "rater" in frame else frame.assign(rater="0")
    frame = frame.dropna(subset="value").reset_index(drop=True)
    frame.attrs["kind"] = kind
    return frame
