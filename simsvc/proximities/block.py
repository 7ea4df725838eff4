"""A block of proximities, and the size in which large ones are handled."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

CHUNK_CELLS = 1 << 22


class Block(NamedTuple):
    """Proximities of some objects (rows) to training objects (columns).

    ``reverse`` is the other direction in the same shape, and ``own`` each row object's
    proximity to itself, where they are known. The values are arrays or, for a hit list, sparse
    arrays before cleaning and ``Hits`` after it.
    """

    forward: Any
    reverse: Any = None
    own: np.ndarray | None = None

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        """The rows of these blocks, one below the other."""
        parts: Any = zip(*blocks, strict=True)
        whole: list[Any] = [None if part[0] is None else np.concatenate(part) for part in parts]
        return cls(*whole)

    def dense(self) -> "Block":
        reverse = None if self.reverse is None else np.asarray(self.reverse)
        return Block(np.asarray(self.forward), reverse, self.own)

    def astype(self, dtype: type) -> "Block":
        reverse: Any = None if self.reverse is None else self.reverse.astype(dtype, copy=False)
        return Block(self.forward.astype(dtype, copy=False), reverse, self.own)

    def take(self, rows: np.ndarray | slice, columns: np.ndarray | None = None) -> "Block":
        def part(values: Any) -> Any:
            if columns is None:
                return values[rows]
            if not isinstance(values, np.ndarray):
                return values[rows][:, columns]
            if isinstance(rows, slice):
                return values[rows].take(columns, axis=1)
            return values[np.ix_(rows, columns)]

        return Block(
            part(self.forward),
            None if self.reverse is None else part(self.reverse),
            None if self.own is None else self.own[rows],
        )


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that are small enough to copy, and a multiple of a tile high if they can."""
    step = max(CHUNK_CELLS // max(width, 1), 8)
    step -= step % 64 if step > 64 else 0
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
