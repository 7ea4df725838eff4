"""The formulas of the bounds, on a kernel and its weights. ``simsvc.bounds`` offers them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simsvc.errors import InputError


@dataclass(frozen=True, eq=False)
class Sphere:
    """A sphere in the kernel's space.

    Attributes
    ----------
    radius : float
        The distance from the center to the farthest object.
    weights : ndarray of shape (n_objects,)
        The center is the mean of the objects under these.

    Examples
    --------
    >>> round(enclosing_sphere([[0, 0], [0, 4]]).diameter, 3)
    2.0
    """

    radius: float
    weights: np.ndarray

    @property
    def diameter(self) -> float:
        """Twice the radius."""
        return 2 * self.radius


def margin(kernel: ArrayLike, coef: ArrayLike) -> float:
    """The width 2/‖w‖ of the margin.

    Parameters
    ----------
    kernel : array-like of shape (n_objects, n_objects)
    coef : array-like of shape (n_objects,)
        The signed weights α·y.

    Returns
    -------
    float
        Infinite if w is zero.

    Examples
    --------
    >>> margin([[1, -1], [-1, 1]], [0.5, -0.5])
    2.0
    """
    coef = np.ravel(coef)
    squared_norm = float(coef @ np.asarray(kernel) @ coef)
    if squared_norm < 0:
        raise InputError("‖w‖² is negative, so there is no margin. Repair the kernel first.")
    return 2 / math.sqrt(squared_norm) if squared_norm else math.inf


def leave_one_out_bound(n_support: int, n_objects: int) -> float:
    """#SV/m, since leaving out an object that is no support vector changes nothing.

    Parameters
    ----------
    n_support : int
        The number of support vectors.
    n_objects : int
        m, the number of training objects.

    Returns
    -------
    float
        An upper bound on the leave-one-out error.

    Examples
    --------
    >>> leave_one_out_bound(12, 200)
    0.06
    """
    if not 0 <= n_support <= n_objects or not n_objects:
        raise InputError(f"{n_support} support vectors cannot come from {n_objects} objects.")
    return n_support / n_objects


def enclosing_sphere(kernel: ArrayLike, tol: float = 1e-4) -> Sphere:
    """The smallest sphere around the objects of a PSD kernel.

    It maximizes Σβ_i K_ii − βᵀKβ over the simplex, moving weight from the nearest object that has
    some to the farthest. The radius reaches the farthest object, so it always encloses them all.

    Parameters
    ----------
    kernel : array-like of shape (n_objects, n_objects)
    tol : float, default=1e-4
        The relative tolerance in R².

    Returns
    -------
    Sphere

    Examples
    --------
    >>> enclosing_sphere([[1, -1], [-1, 1]]).radius
    1.0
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
    """1 + min(d, D²/M²), which bounds the VC dimension of gap-tolerant classifiers.

    Parameters
    ----------
    diameter : float
        D, of a sphere around the objects.
    margin : float
        M, the width of the margin.
    dimension : float, default=inf
        d, of the kernel's space.

    Returns
    -------
    float

    References
    ----------
    Burges (1998). A tutorial on support vector machines for pattern recognition. Data Mining and
    Knowledge Discovery 2.

    Examples
    --------
    >>> vc_dimension(diameter=6, margin=2)
    10.0
    """
    if not (diameter >= 0 and margin > 0 and dimension >= 0):
        raise InputError("The margin must be positive, and the diameter and dimension at least 0.")
    return 1 + min(dimension, (diameter / margin) ** 2)


def vc_risk_bound(error: float, vc: float, n_objects: int, delta: float = 0.05) -> float:
    """Vapnik's bound on the true error: error + √((h(log(2m/h) + 1) − log(δ/4)) / m).

    Parameters
    ----------
    error : float
        The error on the training objects.
    vc : float
        h, the VC dimension.
    n_objects : int
        m, the number of training objects.
    delta : float, default=0.05
        The bound holds with probability 1 − δ.

    Returns
    -------
    float
        It may exceed 1.

    References
    ----------
    Vapnik (1995). The Nature of Statistical Learning Theory. Springer.

    Examples
    --------
    >>> round(vc_risk_bound(0.02, vc=10, n_objects=10_000), 2)
    0.12
    """
    if not (0 <= error <= 1 and vc > 0 and n_objects > 0 and 0 < delta < 1):
        raise InputError("error and delta must lie between 0 and 1, vc and n_objects above 0.")
    h = min(vc, 2 * n_objects)  # past 2m the formula would fall again
    capacity = h * (math.log(2 * n_objects / h) + 1) - math.log(delta / 4)
    return error + math.sqrt(capacity / n_objects)
