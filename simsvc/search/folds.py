"""Splitting a training set so that every fold can be trained on, however small or large."""

import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import check_cv

from simsvc.errors import InputError, Option
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.block import Block

Split = tuple[np.ndarray, np.ndarray]
# Small sets are split up to this often, until about this many predictions judge a candidate.
MOST_REPEATS, ENOUGH = 2, 250
# Larger folds are subsampled, keeping so many of a class or else fewer classes.
MOST_TRAINING, MOST_HELD_OUT, LEAST_OF_CLASS = 800, 1000, 8


@dataclass(frozen=True, eq=False)
class Fold:
    """The training part by itself, and the held-out objects' cleaned rows."""

    training: TrainingSet
    held_out: np.ndarray
    rows: dict[int, Block]


def make_splits(
    cv: Any, codes: np.ndarray, groups: Any, seed: int, repeats: int | None = None
) -> list[Split]:
    """The splits of a number of folds, a scikit-learn splitter or a list of splits."""
    n = len(codes)
    groups = group_codes(groups, n)
    if not isinstance(cv, numbers.Integral):
        splits = check_cv(cv, codes, classifier=True).split(np.zeros((n, 1)), codes, groups)
        return [(np.sort(np.arange(n)[a]), np.arange(n)[b]) for a, b in splits]
    if int(cv) < 2:
        raise InputError(Option("cv"), f" must be at least 2 folds, or a splitter, not {cv}.")
    rng, result = np.random.default_rng(seed), []
    for _ in range(repeats or int(np.clip(ENOUGH // n, 1, MOST_REPEATS))):
        if groups is None or not groups.any():  # one group cannot be kept together
            result += _stratified(codes, int(cv), rng)
        else:
            result += _by_groups(codes, groups, int(cv), rng)
    return result


def group_codes(groups: Any, n: int) -> np.ndarray | None:
    """Groups of any hashable type as numbers. A tuple, or a row of a table, is one group."""
    if groups is None:
        return None
    if len(groups) != n:
        raise InputError(f"There are {len(groups)} groups for {n} objects. Give one for each.")
    listed = (
        groups.tolist() if isinstance(groups, np.ndarray) else np.asarray(groups, object).tolist()
    )
    seen: dict[Any, int] = {}
    names = (tuple(name) if isinstance(name, list) else name for name in listed)
    return np.array([seen.setdefault(name, len(seen)) for name in names])


def make_folds(training: TrainingSet, splits: Iterable[Split]) -> Iterator[Fold]:
    """Clean each fold's training part by itself, and replay that on its held-out rows.

    ``training`` has its proximities ``for_folds``.
    """
    whole = training.proximities
    rng = np.random.default_rng(whole.cleaning.seed)
    for train, held_out in splits:
        if len(sampled := sample(training, train, MOST_TRAINING, rng)) < len(train):
            train, held_out = (
                sampled,
                held_out[np.isin(training.codes[held_out], training.codes[sampled])],
            )
        held_out = rng.permutation(held_out)[:MOST_HELD_OUT]
        if training.weights is not None:
            weighted = train[training.weights[train] > 0]
            train = train[np.isin(training.codes[train], training.codes[weighted])]
        part, columns = training.subset(train)
        if len(part.scheme.classes) < 2 or len(columns) < 2 or not len(held_out):
            continue
        rows = {k: block.take(held_out, columns) for k, block in whole.blocks.items()}
        # A fold only ranks, so it does with less precision and patience.
        solving = part.solving._replace(
            tol=10 * part.solving.tol, max_iter=20_000 + 30 * len(train)
        )
        part = replace(part, solving=solving)
        yield Fold(part, held_out, part.proximities.replay(rows))


def sample(
    training: TrainingSet, among: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """About ``size`` of these objects, in proportion to their classes, with many of the landmarks.

    Many classes get up to three times as much. Where they would still become too small to learn
    from, some are left out whole.
    """
    proximities = training.proximities
    size = int(np.clip(len(training.scheme.classes) * size / 80, size, 3 * size))
    if len(among) <= size or not proximities.can_sample:
        return among
    kept = []
    if proximities.fixed_columns:
        kept.append(rng.permutation(np.intersect1d(among, proximities.columns))[: size // 2])
        among = np.setdiff1d(among, proximities.columns)
    codes, room = training.codes[among], 1.2 * size
    for code in rng.permutation(np.unique(codes)):
        members = rng.permutation(among[codes == code])
        kept.append(members[: max(len(members) * size // len(among), LEAST_OF_CLASS)])
        room -= len(kept[-1])
        if room <= 0:
            break
    return np.sort(np.concatenate(kept))


def _stratified(codes: np.ndarray, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Deal each class out in turn. The only member of a class is never held out."""
    order = rng.permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    order = order[np.bincount(codes)[codes[order]] > 1]
    held_out = [np.sort(order[fold::n_folds]) for fold in range(min(n_folds, len(order)))]
    return [(np.setdiff1d(np.arange(len(codes)), part), part) for part in held_out]


def _by_groups(
    codes: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Give each group, the largest first, to the fold that has least of its classes so far."""
    counts = sparse.csr_array((np.ones(len(codes)), (groups, codes)))
    sizes, class_sizes = np.bincount(groups), np.bincount(codes)
    order = rng.permutation(len(sizes))
    held = np.zeros((min(n_folds, len(sizes)), len(class_sizes)))
    fold_of = np.empty(len(sizes), int)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        span = slice(*counts.indptr[group : group + 2])
        classes, count = counts.indices[span], counts.data[span]
        crowding = held[:, classes] @ (count / class_sizes[classes] ** 2)
        fold_of[group] = np.lexsort((held.sum(axis=1), crowding))[0]
        held[fold_of[group], classes] += count
    masks = (fold_of[groups] == fold for fold in np.unique(fold_of))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
