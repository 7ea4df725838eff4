"""A matrix as a measure, whose objects are IDs."""

import copy
import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from similarities.matrix import ProximityMatrix, numbered, some
from similarities.measure import Measure
from similarities.objects import Prepared, object_array


class Lookup(Measure):
    """Reads proximities from a matrix. The objects are its IDs, or positions if it has none.

    Parameters
    ----------
    matrix : array, DataFrame or ProximityMatrix
        Square, rectangular or condensed. It is not copied, not even by ``clone``. If one triangle
        is all NaN or all zero, it mirrors the other. Other gaps give NaN, as does a pair whose
        first ID is only a column or whose second is only a row.
    """

    compiled = True
    on_ids = True
    tile_pairs = 2**18

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.matrix.kind if isinstance(self.matrix, ProximityMatrix) else "auto"

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self._table.symmetric

    @property
    def _table(self) -> "_Table":
        table = vars(self).get("_read")
        if table is None or table.source is not self.matrix:
            table = self._read = _Table(self.matrix)
        return table

    def fit(self, objects: Any) -> Self:
        fitted = copy.copy(self)
        fitted._read = self._table  # shared, so that the matrix is inspected once
        return fitted

    def cache_key(self) -> Any:
        return self._table.values, self._table.rows, self._table.columns

    def pair(self, a: Any, b: Any) -> float:
        both = self.prepare(object_array([a, b]))
        return float(self.block(both[:1], both[1:])[0, 0])

    def prepare(self, objects: np.ndarray) -> Prepared:
        if objects.size != len(objects):
            raise ValueError(
                f"The objects of a Lookup are IDs, one each, but their shape is {objects.shape}. "
                "Pass the IDs of the rows instead of the matrix."
            )
        table = self._table
        names = [table.name(item) for item in objects.ravel()]
        rows = np.array([table.rows.get(name, -1) for name in names], dtype=np.intp)
        columns = np.array([table.columns.get(name, -1) for name in names], dtype=np.intp)
        if absent := [names[i] for i in np.flatnonzero((rows < 0) & (columns < 0))]:
            raise ValueError(
                f"{some(absent)} not found in the Lookup's matrix, whose IDs are "
                f"{some(table.rows)}. Spell the IDs alike, or add these objects to the matrix."
            )
        return Prepared(rows, columns)

    def block(self, A: Prepared, B: Prepared) -> np.ndarray:
        return self._table.read(A.parts[0][:, None], B.parts[1][None, :])

    def diagonal(self, A: Prepared) -> np.ndarray:
        return self._table.read(*A.parts)


class _Table:
    """A matrix, with its IDs indexed and its layout recognized."""

    def __init__(self, source: Any) -> None:
        matrix = ProximityMatrix(source)
        if matrix.ndim == 3 and matrix.shape[2] != 1:
            raise ValueError(
                f"A Lookup reads one matrix, not a stack of {matrix.shape[2]}. "
                "Make one Lookup for each, or average them first."
            )
        self.source = source
        self.values = matrix.values[:, :, 0] if matrix.ndim == 3 else matrix.values
        n, m = self.values.shape
        # A square matrix that names only one axis has the same objects on the other.
        rows = matrix.row_ids or (matrix.column_ids if n == m else None) or numbered(n)
        columns = matrix.column_ids or (rows if n == m else numbered(m))
        self.rows = {name: i for i, name in enumerate(rows)}
        self.columns = {name: j for j, name in enumerate(columns)}
        self._square = rows == columns
        self._filled = None
        if self._square:
            no_lower, no_upper = _is_blank(self.values), _is_blank(self.values.T)
            if no_lower and no_upper:  # NaN says "absent" more surely than zero does
                no_lower, no_upper = (
                    _is_blank(v, zeros=False) for v in (self.values, self.values.T)
                )
            if no_lower != no_upper:
                self._filled = "upper" if no_lower else "lower"

    @functools.cached_property
    def symmetric(self) -> bool:
        if self._filled or not self._square:
            return self._square
        return all(
            np.array_equal(self.values[s, : s.stop], self.values[: s.stop, s].T, equal_nan=True)
            for s in _strips(len(self.values))
        )

    def name(self, item: Any) -> str:
        """The ID as text. Whole numbers often arrive as floats, or wrapped as one-cell rows."""
        if isinstance(item, list | tuple | np.ndarray) and len(item) == 1:
            item = item[0]
        text = str(item)
        if isinstance(item, float | np.floating) and item.is_integer():
            return text if text in self.rows or text in self.columns else str(int(item))
        return text

    def read(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if self._filled:
            low, high = np.minimum(rows, columns), np.maximum(rows, columns)
            return self.values[low, high] if self._filled == "upper" else self.values[high, low]
        values = self.values[rows, columns]
        if not self._square:
            values[(rows < 0) | (columns < 0)] = np.nan
        return values


def _strips(n: int) -> Iterator[slice]:
    return (slice(start, min(start + 128, n)) for start in range(0, n, 128))


def _is_blank(values: np.ndarray, zeros: bool = True) -> bool:
    """Whether there is nothing but NaN, or nothing but zeros, below the diagonal."""

    def everywhere(test: Any) -> bool:
        return not any(
            np.tril(~test(values[s, : s.stop]), s.start - 1).any() for s in _strips(len(values))
        )

    return everywhere(np.isnan) or (zeros and everywhere(lambda strip: strip == 0))
