"""Running a kernel that compares one object with a group of 16 at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from similarities.images.lanes import LANES, aligned
from similarities.runtime.jit import jit

SYMMETRIZE: dict[str | None, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "max": np.maximum,
    "mean": lambda forward, backward: (forward + backward) / 2,
    "min": np.minimum,
    None: lambda forward, backward: forward,
}


def both_directions(kernel: Callable[..., None], A: np.ndarray, B: np.ndarray, *args: Any) -> Any:
    """Return the values from ``A`` to ``B`` and those back, each as ``len(A)`` × ``len(B)``.

    ``kernel(A, groups, out, *args)`` gets ``B`` with its objects in the last axis, 16 to a group.
    It writes vector ``g`` of ``out[0, i]`` and ``out[1, i]`` for object ``i`` and group ``g``.
    """
    if len(B) < min(len(A), LANES):  # fill the lanes from the longer side
        return both_directions(kernel, B, A, *args)[::-1].transpose(0, 2, 1)
    count = -(-len(B) // LANES)
    groups = aligned(count, *B.shape[1:])
    _interleave(B.reshape(len(B), -1), groups.reshape(count, -1, LANES))
    out = np.empty((2, len(A), count * LANES), dtype=np.float32)
    kernel(A, groups, out, *args)
    return out[:, :, : len(B)]


@jit()
def _interleave(rows: np.ndarray, groups: np.ndarray) -> None:
    last = len(rows) - 1  # repeated in the spare lanes
    for g in range(len(groups)):
        for k in range(rows.shape[1]):
            for lane in range(LANES):
                groups[g, k, lane] = rows[min(g * LANES + lane, last), k]
