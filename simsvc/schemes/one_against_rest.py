"""One problem for each class."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from simsvc.schemes.base import Scheme, Targets


class OneAgainstRest(Scheme):
    """A decision is positive for its class. Two classes need only the problem of the second."""

    name = "ovr"

    @property
    def n_problems(self) -> int:
        return len(self.classes) - (len(self.classes) == 2)

    def signs(self, codes: np.ndarray, used: np.ndarray) -> sparse.csc_array:
        ((members, signs),) = self.targets(codes, used)
        index = np.int32 if signs.size < 2**31 else np.int64
        starts = np.arange(self.n_problems + 1, dtype=index) * len(members)
        entries = signs.T.ravel(), np.tile(members.astype(index), self.n_problems), starts
        return sparse.csc_array(entries, shape=(len(codes), self.n_problems))

    def targets(self, codes: np.ndarray, used: np.ndarray) -> Iterator[Targets]:
        own = codes[used, None] == np.arange(len(self.classes))[-self.n_problems :]
        yield np.flatnonzero(used), 2 * own.view(np.int8) - np.int8(1)

    def parts(self, codes: np.ndarray) -> np.ndarray:
        return np.zeros_like(codes)

    def sides(self, problem: int) -> tuple[object, object]:
        names = self.classes.tolist()
        return tuple(names) if len(names) == 2 else ("the rest", names[problem])

    def scores(self, decisions: np.ndarray) -> np.ndarray:
        two = len(self.classes) == 2
        return np.concatenate([-decisions, decisions], axis=-1) if two else decisions

    def logits(self, decisions: np.ndarray) -> np.ndarray:
        return self.scores(decisions) / 2

    def contrast(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        if len(self.classes) == 2:
            return np.array([0]), np.array([1.0 if first else -1.0])
        return np.array([first, second]), np.array([1.0, -1.0])
