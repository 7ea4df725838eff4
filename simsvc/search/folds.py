"""Splitting a training set so that every fold can be trained on, however small or large."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, check_cv

from simsvc.errors import InputError
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.block import Block
from simsvc.proximities.scan import sample_cells

Split = tuple[np.ndarray, np.ndarray]
# Small sets are split up to this often, until about this many predictions judge a candidate.
MOST_REPEATS, ENOUGH = 3, 500
# Larger folds are subsampled.
MOST_TRAINING, MOST_HELD_OUT, MOST_LANDMARKS = 2000, 1000, 1000
FLOAT32_ABOVE = 600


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
    if groups is not None and len(groups) != n:
        raise InputError(f"There are {len(groups)} groups for {n} objects. Give one for each.")
    if not isinstance(cv, numbers.Integral):
        splits = check_cv(cv, codes, classifier=True).split(np.zeros((n, 1)), codes, groups)
        return [(np.sort(np.arange(n)[a]), np.arange(n)[b]) for a, b in splits]
    if int(cv) < 2:
        raise InputError(f"cv must be at least 2 folds, or a splitter, not {cv}.")
    rng, result = np.random.default_rng(seed), []
    for _ in range(repeats or int(np.clip(ENOUGH // n, 1, MOST_REPEATS))):
        if groups is None:
            result += _stratified(codes, int(cv), rng)
        else:
            folds = min(int(cv), len(np.unique(groups)))
            splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=rng.integers(2**31))
            result += splitter.split(codes, codes, groups)
    return result


def make_folds(training: TrainingSet, splits: list[Split]) -> Iterator[Fold]:
    """Clean each fold's training part by itself, and replay that on its held-out rows."""
    whole = training.proximities.for_folds()
    gaps = []
    if not whole.fixed_columns:
        whole = replace(whole, blocks={k: _in_single_precision(b) for k, b in whole.blocks.items()})
        gaps = [
            np.isnan(b.forward)
            for b in whole.blocks.values()
            if whole.cleaning.missing == "complete"
        ]
    training = replace(training, proximities=whole)
    rng = np.random.default_rng(whole.cleaning.seed)
    for train, held_out in splits:
        train = _subsample(
            train, training.codes, whole.columns if whole.fixed_columns else None, rng
        )
        held_out = rng.permutation(held_out)[:MOST_HELD_OUT]
        for gap in gaps:  # an object whose few ratings all fall outside the fold sits it out
            train = train[(~gap[np.ix_(train, train)]).sum(axis=1) > 1]
            held_out = held_out[~gap[np.ix_(held_out, train)].all(axis=1)]
        weighted = train if training.weights is None else train[training.weights[train] > 0]
        train = train[np.isin(training.codes[train], training.codes[weighted])]
        part, columns = training.subset(train)
        if len(part.scheme.classes) < 2 or len(columns) < 2 or not len(held_out):
            continue
        rows = {k: block.take(held_out, columns) for k, block in whole.blocks.items()}
        part = replace(part, solving=part.solving._replace(max_iter=20_000 + 30 * len(train)))
        yield Fold(part, held_out, part.proximities.replay(rows))


def _stratified(codes: np.ndarray, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Deal each class out in turn. The only member of a class is never held out."""
    order = rng.permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    order = order[np.bincount(codes)[codes[order]] > 1]
    held_out = [np.sort(order[fold::n_folds]) for fold in range(min(n_folds, len(order)))]
    return [(np.setdiff1d(np.arange(len(codes)), part), part) for part in held_out]


def _in_single_precision(block: Block) -> Block:
    """Float32 ranks the candidates at a third of the cost, unless it would lose the differences."""
    if len(matrix := block.forward) <= FLOAT32_ABOVE:
        return block
    sample = matrix[sample_cells(len(matrix))]
    size, spread = np.nanmax(np.abs(sample), initial=0), np.nanstd(sample)
    safe = 1e-10 < size < 1e10 and spread > 0.01 * size
    return block.astype(np.float32) if safe else block


def _subsample(
    train: np.ndarray, codes: np.ndarray, landmarks: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """A stratified part of a large fold, which keeps some of every class and many landmarks."""
    if len(train) <= MOST_TRAINING:
        return train
    kept = []
    if landmarks is not None:
        kept.append(rng.permutation(np.intersect1d(train, landmarks))[:MOST_LANDMARKS])
        train = np.setdiff1d(train, landmarks)
    for code in np.unique(codes[train]):
        members = rng.permutation(train[codes[train] == code])
        kept.append(members[: max(len(members) * MOST_TRAINING // len(train), 5)])
    return np.sort(np.concatenate(kept))
