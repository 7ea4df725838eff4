"""Sequences of unequal length, stored end to end so that compiled code can read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Ragged:
    """Sequence ``i`` is ``values[starts[i] : starts[i] + lengths[i]]``. Indexing is cheap."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def join(cls, sequences: Sequence[np.ndarray]) -> "Ragged":
        lengths = np.array([len(sequence) for sequence in sequences], dtype=np.int64)
        values = np.concatenate(sequences) if len(sequences) else np.empty(0)
        return cls(np.ascontiguousarray(values), np.cumsum(lengths) - lengths, lengths)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.values, self.starts, self.lengths

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, key: Any) -> "Ragged":
        starts, lengths = self.starts[key], self.lengths[key]
        return Ragged(self.values, np.ascontiguousarray(starts), np.ascontiguousarray(lengths))
