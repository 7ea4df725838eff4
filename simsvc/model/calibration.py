"""Probabilities from decisions."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from simsvc.schemes.base import Scheme

# How many objects' worth of evidence it takes to move the slope, and an offset, from its default.
SLOPE_PRIOR, OFFSET_PRIOR = 2.0, 0.25


@dataclass(frozen=True, eq=False)
class Calibration:
    """The log odds are ``slope`` times the decisions, plus the classes' ``offsets`` if it has any.

    ``floor`` is the probability that is spread evenly, for objects whose label no decision could
    foresee. It keeps the order of the classes.
    """

    slope: float = 3.0
    floor: float = 0.0
    offsets: np.ndarray | None = None

    @classmethod
    def default(cls, n_classes: int, floor: float = 0.0) -> "Calibration":
        """It makes a class 95% sure if its decision is 1 and all others are −1."""
        return cls(float(np.log(19 * (n_classes - 1))), floor)

    def shift(self, first: int, second: int) -> float:
        """What the offsets add to the log odds of one class against another, over the slope."""
        offsets = self.offsets
        return 0.0 if offsets is None else float((offsets[first] - offsets[second]) / self.slope)

    def logits(self, scheme: Scheme, decisions: np.ndarray) -> np.ndarray:
        logits = scheme.logits(self.slope * decisions)
        return logits if self.offsets is None else logits + self.offsets

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return (1 - self.floor) * softmax(logits, axis=1) + self.floor / logits.shape[1]


def fit_calibration(
    scores: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_objects: int, with_offsets: bool
) -> Calibration:
    """Minimize the log loss of held-out scores, one against the rest, of ``n_objects`` objects.

    As in Platt's method the targets are smoothed by one imagined mistake, or decisions without a
    mistake would be given certainty. That mistake lies far from the boundary, where only the floor
    explains it, so the slope needs a prior of its own.
    """
    n, k = scores.shape
    doubt, usual = 1 / (n_objects + 2), np.log(Calibration.default(k).slope)
    targets = np.full((n, k), doubt / (k - 1))
    targets[np.arange(n), codes] = 1 - doubt
    targets *= (weights / weights.sum())[:, None]
    # A class that was never held out would only be pushed down, so it gets the mean offset, zero.
    free = np.unique(codes) if with_offsets else np.empty(0, int)

    def offsets_of(x: np.ndarray) -> np.ndarray:
        return np.bincount(free, x[2:] - x[2:].sum() / max(len(free), 1), k)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        slope, floor = np.exp(x[:2])
        sharp = softmax(slope / 2 * scores + offsets_of(x), axis=1)
        soft = (1 - floor) * sharp + floor / k
        pull = targets / soft
        by_logit = (1 - floor) * sharp * ((pull * sharp).sum(axis=1, keepdims=True) - pull)
        by_slope = slope / 2 * np.vdot(by_logit, scores)
        by_floor = floor * np.vdot(pull, sharp - 1 / k)
        away = np.concatenate([[x[0] - usual, 0], x[2:]])
        prior = np.concatenate([[SLOPE_PRIOR, 0], np.full(len(free), OFFSET_PRIOR)]) / n_objects
        by_offset = by_logit.sum(axis=0)[free]
        by_offset -= by_offset.sum() / max(len(free), 1)
        gradient = np.concatenate([[by_slope, by_floor], by_offset])
        return prior @ away**2 - np.vdot(targets, np.log(soft)), gradient + 2 * prior * away

    start = np.concatenate([[usual, np.log(2 * doubt)], np.zeros(len(free))])
    bounds = [(-3, 6), (np.log(doubt), -0.1), *[(-20, 20)] * len(free)]
    x = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    slope, floor = np.exp(x[:2]).tolist()
    return Calibration(slope, floor, offsets_of(x) if with_offsets else None)
