"""The formulas of the bounds, on a kernel and its weights. ``simsvc.bounds`` offers them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simsvc.errors import InputError


@dataclass(frozen=True, eq=False)
class Sphere:
    """A sphere in the kernel's space. Its center is the mean of the objects under ``weights``."""

    radius: float
    weights: np.ndarray

    @property
    def diameter(self) -> float:
        return 2 * self.radius


def margin(kernel: Any, coef: Any) -> float:
    """The width 2/‖w‖ of the margin, for the signed weights α·y of the objects in ``kernel``."""
    coef = np.ravel(coef)
    squared_norm = float(coef @ np.asarray(kernel) @ coef)
    if squared_norm < 0:
        raise InputError("‖w‖² is negative, so there is no margin. Repair the kernel first.")
    return 2 / math.sqrt(squared_norm) if squared_norm else math.inf


def leave_one_out_bound(n_support: int, n_objects: int) -> float:
    """#SV/m. Leaving out an object that is no support vector changes nothing."""
    if not 0 <= n_support <= n_objects or not n_objects:
        raise InputError(f"{n_support} support vectors cannot come from {n_objects} objects.")
    return n_support / n_objects


def enclosing_sphere(kernel: Any, tol: float = 1e-4) -> Sphere:
    """The smallest sphere around the objects of a PSD kernel, to a relative ``tol`` in R².

    It maximizes Σβ_i K_ii − βᵀKβ over the simplex, moving weight from the nearest object that has
    some to the farthest. The radius reaches the farthest object, so it always encloses them all.
    """
    kernel = np.asarray(kernel)
    if kernel.ndim != 2 or kernel.shape[0] != kernel.shape[1] or not np.isfinite(kernel).all():
        raise InputError(f"The kernel must be square and finite; its shape is {kernel.shape}.")
    diagonal = kernel.diagonal().astype(float)
    weights = np.zeros(len(kernel))
    weights[0] = 1.0
    products = kernel[0].astype(float)
    for _ in range(1000 + 100 * len(kernel)):
        reach = diagonal - 2 * products + weights @ products  # squared distances from the center
        far, near = reach.argmax(), np.where(weights > 0, reach, np.inf).argmin()
        if reach[far] - weights @ reach <= tol * reach[far] or far == near:
            break
        apart = diagonal[far] + diagonal[near] - 2 * kernel[far, near]
        step = weights[near]
        if apart > 0:
            step = min(step, (reach[far] - reach[near]) / (2 * apart))
        weights[far] += step
        weights[near] -= step
        products += step * (kernel[far].astype(float) - kernel[near])
    farthest = np.max(diagonal - 2 * products) + weights @ products
    return Sphere(math.sqrt(max(farthest, 0.0)), weights)


def vc_dimension(diameter: float, margin: float, dimension: float = math.inf) -> float:
    """1 + min(d, D²/M²), for gap-tolerant classifiers of margin M in a sphere of diameter D."""
    if not (diameter >= 0 and margin > 0 and dimension >= 0):
        raise InputError("The margin must be positive, and the diameter and dimension at least 0.")
    return 1 + min(dimension, (diameter / margin) ** 2)


def vc_risk_bound(error: float, vc: float, n_objects: int, delta: float = 0.05) -> float:
    """Vapnik's bound on the true error, which holds with probability 1 − δ.

    It is error + √((h(log(2m/h) + 1) − log(δ/4)) / m), for the VC dimension h and m objects.
    """
    if not (0 <= error <= 1 and vc > 0 and n_objects > 0 and 0 < delta < 1):
        raise InputError("error and delta must lie between 0 and 1, vc and n_objects above 0.")
    h = min(vc, 2 * n_objects)  # past 2m the formula would fall again
    capacity = h * (math.log(2 * n_objects / h) + 1) - math.log(delta / 4)
    return error + math.sqrt(capacity / n_objects)
