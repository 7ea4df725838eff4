"""Putting raters on one scale, and weighing them, from the pairs that they share."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats
from scipy.sparse import csgraph

# Fewer shared pairs say less about a rater's scale than the spread of all their ratings does.
ENOUGH_SHARED = 8
LEAST_WEIGHT = 1e-3
SWEEPS = 100


@dataclass(eq=False)
class Equating:
    """By rater: ``offset + slope × score`` is on the common scale of the rater's ``group``.

    Raters are in one group if a chain of shared pairs joins them. ``clear`` says that a rater's
    agreement, and so the sign of their slope, is more than chance.
    """

    offset: np.ndarray
    slope: np.ndarray
    weight: np.ndarray
    agreement: np.ndarray
    clear: np.ndarray
    group: np.ndarray


def equate(scores: sparse.csr_array) -> Equating:
    """Fit each rater in turn to the weighted mean of the others, until nothing moves.

    ``scores`` is raters × pairs, standardized by rater; its stored cells are the ratings. A rater
    who cannot be compared with anyone keeps their scores and is a group of one.
    """
    k = scores.shape[0]
    slope, group = _first_signs(scores)
    offset, weight = np.zeros(k), np.ones(k)
    agreement, shared = np.full(k, np.nan), np.zeros(k)
    who = np.repeat(np.arange(k), np.diff(scores.indptr))
    pairs, values = scores.indices, scores.data
    company = np.bincount(pairs)[pairs] > 1
    everyone = np.split(np.arange(len(who)), scores.indptr[1:-1])
    overlaps = [(pairs[own[company[own]]], values[own[company[own]]], len(own)) for own in everyone]

    for _ in range(SWEEPS):
        before = np.concatenate([offset, slope, np.log1p(weight)])
        total = np.bincount(pairs, weight[who] * (offset[who] + slope[who] * values))
        mass = np.bincount(pairs, weight[who])
        for r, (mine, x, rated) in enumerate(overlaps):
            if len(x) < max(3, min(ENOUGH_SHARED, rated / 2)):
                continue
            others_total = total[mine] - weight[r] * (offset[r] + slope[r] * x)
            others_mass = mass[mine] - weight[r]
            fit = _fit_line(x, others_total / others_mass, others_mass / (1 + others_mass))
            if fit is not None:
                offset[r], slope[r], agreement[r], shared[r] = fit
                weight[r] = _weight(agreement[r], shared[r])
                total[mine] = others_total + weight[r] * (offset[r] + slope[r] * x)
                mass[mine] = others_mass + weight[r]
        compared = shared > 0
        if not compared.any():
            break
        weight[~compared] = np.median(weight[compared])
        # A mean of several raters spreads less than each, so every sweep would shrink the scale.
        for members in (compared & (group == g) for g in np.unique(group[compared])):
            offset[members] -= np.average(offset[members], weights=weight[members])
            spread = np.hypot(offset[members], slope[members])
            unit = np.sqrt(np.average(spread**2, weights=weight[members]))
            offset[members] /= unit
            slope[members] /= unit
        if np.abs(np.concatenate([offset, slope, np.log1p(weight)]) - before).max() < 1e-6:
            break

    alone = shared == 0
    group[alone] = k + np.flatnonzero(alone)
    freedom = np.maximum(shared - 2, 1)
    t = agreement * np.sqrt(freedom / np.maximum(1 - agreement**2, 1e-12))
    return Equating(offset, slope, weight, agreement, t > stats.t.isf(0.005, freedom), group)


def _first_signs(scores: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Pass signs along the tree of the strongest links between raters, and find the groups."""
    rated = sparse.csr_array((np.ones(scores.nnz), scores.indices, scores.indptr), scores.shape)
    counts, sums = (rated @ rated.T).toarray(), (scores @ rated.T).toarray()
    links = (scores @ scores.T).toarray()
    # The shared pairs may be high ones for one rater and low ones for the other, so center them.
    links -= np.where(counts >= 3, sums * sums.T / np.maximum(counts, 1), 0)
    lengths = np.where(counts > 0, 1 / (1 + np.abs(links)), 0)
    tree = csgraph.minimum_spanning_tree(sparse.csr_array(np.triu(lengths, 1)))
    _, group = csgraph.connected_components(tree, directed=False)
    signs = np.ones(len(group))
    for root in np.unique(group, return_index=True)[1]:
        order, parents = csgraph.breadth_first_order(tree, root, directed=False)
        for r in order[1:]:
            signs[r] = signs[parents[r]] * (-1 if links[r, parents[r]] < 0 else 1)
    return signs, group


def _fit_line(
    x: np.ndarray, y: np.ndarray, trust: np.ndarray
) -> tuple[float, float, float, float] | None:
    """The line that gives x the mean and spread of y; |correlation|; the effective pair count."""
    trust = trust / trust.sum()
    x_mean, y_mean = trust @ x, trust @ y
    x, y = x - x_mean, y - y_mean
    x_spread, y_spread = np.sqrt(trust @ x**2), np.sqrt(trust @ y**2)
    if min(x_spread, y_spread) < 1e-6:
        return None
    correlation = trust @ (x * y) / (x_spread * y_spread)
    slope = np.copysign(y_spread / x_spread, correlation)
    return y_mean - slope * x_mean, slope, min(abs(correlation), 1), 1 / (trust @ trust)


def _weight(agreement: float, shared: float) -> float:
    """The agreement ρ, less what chance gives on this many pairs.

    If all disagreement were noise, ρ / (1 − ρ²) would be best. But some of it is another point of
    view, and on real judgments those steeper weights classified no better.
    """
    explained = agreement**2 - 2 * (1 - agreement**2) / max(shared - 2, 1)
    return max(np.sqrt(max(explained, 0)), LEAST_WEIGHT)
