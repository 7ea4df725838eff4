"""Comparing objects with landmarks only."""

from dataclasses import replace

import numpy as np

from similarities.engine import Blocks, diagonal
from similarities.matrix import Ids, positions, some
from simsvc.errors import InputError, warn
from simsvc.model.recipe import Settings, chunks
from simsvc.model.training_set import TrainingSet, allows_gaps
from simsvc.proximities.cleaning import Block
from simsvc.proximities.kind import decide_kind
from simsvc.proximities.landmarks.choice import Chooser, Wish, check_positions, enough
from simsvc.proximities.landmarks.given import fill_own_cells
from simsvc.proximities.memory import check_landmarks


def measure_landmarks(training: TrainingSet, wish: Wish, settings: Settings) -> TrainingSet:
    """Choose the landmarks, and evaluate each measure between all objects and them."""
    n = len(training)
    if isinstance(wish, int):
        chooser = Chooser(training.codes, np.arange(n), wish, settings.seed)
    else:
        chooser = Chooser(training.codes, _named(wish, n, training.ids), n, settings.seed)
    check_landmarks(training, chooser.count)
    tables = {k: _Table(training, k, chooser.count, settings) for k in training.measures}
    drawn = np.empty(0, np.intp)
    for batch in chooser.rounds():
        drawn = np.concatenate([drawn, batch])
        for k, table in tables.items():
            values = table.extend(batch)
            if len(drawn) < chooser.count and (kind := table.kind(drawn)):
                chooser.observe(k, batch, values, kind)
    blocks = {k: table.finish(drawn) for k, table in tables.items()}
    return replace(training, blocks=blocks, landmarks=np.sort(drawn))


class _Table:
    """The proximities by one measure, growing by a batch of columns at a time."""

    def __init__(self, training: TrainingSet, k: int, count: int, settings: Settings) -> None:
        self.measure, self.objects = training.measures[k], training.objects
        self.stated, self.settings = training.kinds[k], settings
        gaps = allows_gaps(self.measure, settings.missing == "complete")
        self.pairs = Blocks(self.measure, self.objects, None, settings.n_jobs, gaps, progress=True)
        self.shape, self.width = (len(training), count), 0
        self.directions: list[np.ndarray] = []

    def extend(self, batch: np.ndarray) -> np.ndarray:
        parts = [self.pairs(slice(None), batch)]
        if not self.measure.symmetric:
            parts.append(self.pairs.reverse(slice(None), batch))
        if len(batch) == self.shape[1]:
            self.directions = parts
            return parts[0]
        self.directions = self.directions or [np.empty(self.shape, p.dtype) for p in parts]
        for whole, part in zip(self.directions, parts, strict=True):
            whole[:, self.width : self.width + len(batch)] = part
        self.width += len(batch)
        return parts[0]

    def kind(self, drawn: np.ndarray) -> str | None:
        """None while the landmarks so far do not tell."""
        if self.stated != "auto":
            return self.stated
        try:
            return decide_kind(self.directions[0][drawn, : len(drawn)], "auto", None)
        except ValueError:
            return None

    def finish(self, drawn: np.ndarray) -> Block:
        order = np.argsort(drawn)
        for values in self.directions:
            for rows in chunks(len(values), 16 * len(order)):
                values[rows] = values[rows].take(order, axis=1)
        forward, *rest = self.directions
        reverse = rest[0] if rest and not _equal(forward, rest[0]) else None
        own = None
        if self.settings.normalize:
            own = diagonal(self.measure, self.objects, self.settings.n_jobs)
        return fill_own_cells(Block(forward, reverse, own), drawn[order], self.stated)


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    return all(np.array_equal(first[rows], second[rows]) for rows in chunks(*first.shape))


def _named(wish: np.ndarray | Ids, n: int, ids: Ids | None) -> np.ndarray:
    if isinstance(wish, np.ndarray):
        check_positions(wish, n, "objects")
        return np.sort(wish)
    if ids is None:
        raise InputError(
            "landmarks holds IDs, but the objects have none. Give positions, or pass the objects "
            "as a Series or DataFrame with the IDs as its index."
        )
    known = set(ids)
    absent = [name for name in wish if name not in known]
    if absent:
        cause = f"The landmarks {some(absent)} are not among the training objects"
        if not enough(len(wish) - len(absent), len(wish)):
            raise InputError(f"{cause}, whose IDs are {some(ids)}. Spell the IDs alike.")
        warn(f"{cause} and were left out. Unless they are held out, check their spelling.")
    return np.sort(positions([name for name in wish if name in known], ids))
