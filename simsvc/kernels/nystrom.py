"""Features for all objects from the eigenpairs of the landmarks' kernel."""

from collections.abc import Iterable

import numpy as np

from simsvc.errors import InputError
from simsvc.kernels import linalg
from simsvc.kernels.decomposition import Decomposition
from simsvc.kernels.repairs import Repair, Replay

# More features than this are kept in float32.
WIDE_CELLS = 1 << 23


def nystrom(
    matrix: Decomposition, repair: Repair, chunks: Iterable[np.ndarray], n: int
) -> tuple[np.ndarray, Replay]:
    """Return F = KU|Λ|^−½ for the n converted rows in ``chunks``, and the map that replays it."""
    values, vectors = matrix.all_pairs.values, matrix.all_pairs.vectors
    psd = bool(matrix.known_psd or values[0] >= -matrix.noise)
    untouched, epsilon = psd and not repair.always, 0.0 if psd else -float(values[0])
    action, size = ("center", values) if untouched else (repair.name, repair.on_landmarks(values))
    least = max(matrix.noise, 1e-7 * np.abs(values).max())
    keep = (size > least) & ((np.abs(values) > least) | (action == "ridge"))
    if not keep.any():
        raise InputError(
            "The landmarks' kernel has no positive direction, so it tells no objects apart. "
            "Check the measure and its kind, or take more landmarks."
        )
    left, size = vectors[:, keep] / np.sqrt(size[keep]), size[keep]
    features = np.empty((n, len(size)), np.float32 if n * len(size) > WIDE_CELLS else left.dtype)
    energy, start = np.zeros(len(size)), 0
    for rows in chunks:
        part = linalg.center(rows, matrix.means) @ left
        energy += np.einsum("ij,ij->j", part, part)
        features[start : start + len(rows)] = part
        start += len(rows)
    if not psd:
        # In an indefinite kernel an eigenvalue can be small because a positive and a negative
        # part cancel on the landmarks, and on them alone. So it is raised to the spread |Ku|
        # that its direction shows on all objects, scaled to as many as there are landmarks.
        spread = np.sqrt(energy * size * len(values) / n)
        shrink = np.sqrt(size / np.maximum(size, spread)).astype(features.dtype)
        features *= shrink
        left *= shrink
    return features, Replay(action, psd, matrix.means, left, features, epsilon, values)
