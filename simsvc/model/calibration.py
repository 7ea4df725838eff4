"""Probabilities from the decisions of all pairs of classes."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from simsvc.schemes.base import Scheme

# How many objects' worth of evidence it takes to move the slope from its default.
PRIOR = 2.0


@dataclass(frozen=True)
class Calibration:
    """Two numbers that keep the order of the classes, so that probabilities agree with predict.

    A decision d gives the odds exp(slope · d) between its two classes. ``floor`` is the
    probability that is spread evenly, for objects whose label no decision could foresee.
    """

    slope: float = 3.0
    floor: float = 0.0
    offsets: np.ndarray | None = None

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return (1 - self.floor) * softmax(logits, axis=1) + self.floor / logits.shape[1]


def fit_calibration(
    scheme: Scheme, decisions: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_objects: int
) -> Calibration:
    """Minimize the log loss of out-of-fold decisions, which come from ``n_objects`` objects.

    As in Platt's method the targets are smoothed by one imagined mistake, or decisions without a
    mistake would be given certainty.
    """
    rows, n_classes = np.arange(len(codes)), len(scheme.classes)
    doubt = 1 / (n_objects + 2)
    targets = np.full((len(codes), n_classes), doubt / (n_classes - 1))
    targets[rows, codes] = 1 - doubt
    targets *= (weights / weights.sum())[:, None]

    def best_floor(log_slope: float) -> tuple[float, float]:
        sharp = softmax(scheme.logits(np.exp(log_slope) * decisions), axis=1)

        def loss(log_floor: float) -> float:
            floor = np.exp(log_floor)
            return -float(np.vdot(targets, np.log((1 - floor) * sharp + floor / n_classes)))

        found = minimize_scalar(loss, bounds=(np.log(doubt), -0.1), options={"xatol": 0.05})
        return found.fun, float(np.exp(found.x))

    # The imagined mistakes lie far from the boundary, where only the floor explains them, so the
    # slope needs its own prior: the one that makes a decision of 1 about 95% sure.
    def penalized(log_slope: float) -> float:
        return (
            best_floor(log_slope)[0]
            + PRIOR * (log_slope - np.log(Calibration.slope)) ** 2 / n_objects
        )

    log_slope = minimize_scalar(penalized, bounds=(-3, 5), options={"xatol": 0.01}).x
    return Calibration(float(np.exp(log_slope)), best_floor(log_slope)[1])
