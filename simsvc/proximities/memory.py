"""Refusing a job that cannot fit in memory, before any of it is spent."""

import mmap

import numpy as np

from similarities.engine import diagonal
from similarities.runtime.memory import machine_memory
from simsvc.errors import InputError
from simsvc.model.training_set import TrainingSet

# A repair holds the converted matrix, a centered one, a factor and the repaired kernel.
REPAIR_COPIES = 4
# An eigendecomposition adds its workspace.
EIGEN_COPIES = 6


def cache_bytes(megabytes: float) -> float:
    """The budget for kernel values, which leaves half of a small machine to everything else."""
    return min(megabytes * 1e6, machine_memory() / 2)


def is_mapped(values: np.ndarray) -> bool:
    """Whether the array is a view of a file."""
    owner: object = values
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap)


def cell_size(training: TrainingSet) -> int:
    """The bytes of one proximity. A measure shows them on one pair."""
    if training.objects is None:
        return max(block.forward.itemsize for block in training.blocks.values())
    first = training.objects[:1]
    return max(diagonal(m, first, allow_nan=True).itemsize for m in training.measures.values())


def check_matrices(training: TrainingSet, copies: int) -> None:
    """Refuse training on whole matrices, with this many working copies, unless it fits."""
    n, room = len(training), machine_memory() - check_classes(training)
    held = len(training.measures) + sum(not is_mapped(b.forward) for b in training.blocks.values())
    cells = n * n * (held + copies)
    if 8 * cells <= room or (size := cell_size(training) * cells) <= room:
        return
    exact = (
        "SimilaritySVC trains a PSD measure, such as Gaussian(), without the matrix."
        if training.measures
        else "SimilaritySVC(repair='none') reads a memory-mapped kernel row by row."
    )
    raise InputError(
        f"Training on the whole matrix of {n:,} objects needs about {_size(size)} of memory, and "
        f"{_size(room)} are there. Pass landmarks={_affordable(training, room)}, which compares "
        f"each object with only that many. Otherwise, {exact}"
    )


def check_landmarks(training: TrainingSet, count: int) -> None:
    """Refuse this many landmarks unless they fit."""
    room = machine_memory() - check_classes(training)
    if _landmark_bytes(training, count, 8) <= room:
        return
    size = _landmark_bytes(training, count, cell_size(training))
    if size > room:
        raise InputError(
            f"{len(training):,} objects with {count:,} landmarks need about {_size(size)} of "
            f"memory, and {_size(room)} are there. Pass "
            f"landmarks={_affordable(training, room)}, or train on fewer objects."
        )


def check_classes(training: TrainingSet) -> float:
    """Return the bytes of the weights, one for each object and pair of classes, if they fit."""
    k = len(training.classes)
    pairs = k * (k - 1) // 2
    size = 3 * 8 * len(training) * pairs  # folding and merging them takes two more copies
    if size > (room := machine_memory()):
        raise InputError(
            f"{k:,} classes make {pairs:,} pairs, whose weights for {len(training):,} objects "
            f"need about {_size(size)} of memory, and {_size(room)} are there. Merge classes or "
            "train on fewer objects, and check that the labels are not IDs or measurements."
        )
    return size


def _landmark_bytes(training: TrainingSet, count: int, cell: int) -> int:
    blocks = len(training.blocks) + sum(2 - m.symmetric for m in training.measures.values())
    return len(training) * count * (blocks * cell + 4) + count**2 * cell * (blocks + EIGEN_COPIES)


def _affordable(training: TrainingSet, room: float) -> int:
    counts = (2000, 1000, 500, 200, 100, 50, 20)
    return next((c for c in counts if _landmark_bytes(training, c, 8) <= 0.8 * room), 10)


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
