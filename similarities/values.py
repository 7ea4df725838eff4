"""The numbers and IDs in whatever users hold proximities in: arrays, frames, series, graphs."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse

from similarities.errors import InputError
from similarities.ids import column_names, indexless_frame, numbered, row_names
from similarities.runtime.memory import require_memory
from similarities.triangles import mirror


def unpack(data: Any, kind: str) -> tuple[Any, Any, Any]:
    """Floats with one axis or more, and the row IDs and column IDs that came with them."""
    if sparse.issparse(data):
        return _as_csr(data), None, None
    rows, columns = row_names(data), column_names(data)
    if hasattr(data, "iloc") and data.ndim == 1:
        return (
            _from_pairs(data, kind) if data.index.nlevels == 2 else (_as_floats(data), None, None)
        )
    if columns and (frame := indexless_frame(data)) is not None:
        # Such a frame has no index, so its row IDs are a first column of text.
        if all(isinstance(name, str) for name in frame[columns[0]]):
            rows, frame, columns = tuple(frame[columns[0]]), frame.drop(columns[0]), columns[1:]
        if all(re.fullmatch(r"column_\d+", name) for name in columns):  # polars' own numbering
            columns = tuple(name.removeprefix("column_") for name in columns)
            columns = None if columns == numbered(len(columns)) else columns
        data = frame.to_numpy()
    array = _as_floats(data)
    # 0, 1, 2, … on one axis are real IDs when the other axis holds them in another order.
    if (rows is None) != (columns is None):
        both = rows or numbered(array.shape[0]), columns or numbered(array.shape[1])
        if set(both[0]) == set(both[1]):
            rows, columns = both
    return array, rows, columns


def from_condensed(vector: np.ndarray) -> np.ndarray:
    """The square matrix, with a zero diagonal, of a vector as from SciPy's ``pdist``."""
    from scipy.spatial.distance import squareform

    n = (1 + math.isqrt(1 + 8 * len(vector))) // 2
    if n * (n - 1) // 2 != len(vector) or n < 2:
        raise InputError(
            f"A vector of {len(vector)} values is not a condensed matrix, which has n(n − 1)/2. "
            "Reshape your data to rows × columns."
        )
    return squareform(vector, checks=False)


def to_dense(values: sparse.csr_array) -> np.ndarray:
    """An array with NaN where nothing is stored."""
    dense = _blank(values.shape, values.dtype)
    cells = values.tocoo()
    dense[cells.row, cells.col] = cells.data
    return dense


def _blank(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    require_memory(shape, dtype.itemsize, "Keep it sparse, or take fewer objects.")
    return np.full(shape, np.nan, dtype)


def _as_floats(values: Any) -> np.ndarray:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
    array = np.asarray(values)
    if array.dtype in (np.float32, np.float64):
        return array
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass real proximities.")
    if array.dtype == object and hasattr(values, "iloc"):
        array = values.to_numpy(dtype=object, na_value=np.nan)
    try:
        return array.astype(np.float64)
    except ValueError as error:
        raise InputError(
            f"Proximities must be numbers: {error}. IDs belong in a DataFrame's index "
            "(read_matrix puts them there), and objects need a measure."
        ) from None


def _as_csr(graph: Any) -> sparse.csr_array:
    """Sorted indices, one value for a cell, and stored zeros kept. ``graph`` is not changed."""
    if graph.ndim != 2:
        raise InputError(f"Sparse proximities have two axes, but the shape is {graph.shape}.")
    if graph.format != "csr" or not graph.has_canonical_format:
        padded, cells = graph.format == "bsr", graph.tocoo(copy=True)
        if padded:  # its blocks are filled up with zeros that nobody gave
            cells.eliminate_zeros()
        graph = cells.tocsr()
        if graph.nnz < cells.nnz:
            flat = np.sort(cells.row.astype(np.int64) * graph.shape[1] + cells.col)
            i, j = divmod(flat[np.argmin(np.diff(flat))], graph.shape[1])
            raise InputError(
                f"Cell {i}, {j} of the sparse matrix is stored more than once. Keep one value for "
                "each pair, such as the best hit, or call sum_duplicates() to add them."
            )
    return sparse.csr_array((_as_floats(graph.data), graph.indices, graph.indptr), graph.shape)


def _from_pairs(series: Any, kind: str) -> tuple[np.ndarray, list[str], list[str]]:
    """The matrix of a Series whose index has two levels, the row's ID and the column's."""
    if series.index.has_duplicates:
        raise InputError(
            f"The pair {series.index[series.index.duplicated()][0]} has several values. Keep one, "
            "or average them with groupby(level=[0, 1]).mean()."
        )
    a, b = (series.index.get_level_values(level).map(str) for level in (0, 1))
    rows, columns = a.unique(), b.unique()
    whole = len(series) == len(rows) * len(columns)
    rectangle = len(series) != 1 and (whole or not rows.isin(columns).any())
    if not rectangle:
        lower = a[0] in columns and b[0] not in rows  # whose first object is only a column
        rows = columns = (columns.append(rows) if lower else rows.append(columns)).unique()
    values = _as_floats(series)
    matrix = _blank((len(rows), len(columns)), values.dtype)
    matrix[rows.get_indexer(a), columns.get_indexer(b)] = values
    if not rectangle:
        matrix = mirror(matrix, None)
        if kind != "similarity" and not (a == b).any():  # as in a condensed vector
            np.fill_diagonal(matrix, 0)
    return matrix, list(rows), list(columns)
