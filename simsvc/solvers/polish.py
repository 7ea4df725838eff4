"""Newton steps on the free variables, for problems on which SMO zigzags."""

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky, qr_delete


def polish(K: np.ndarray, y: np.ndarray, box: np.ndarray, beta: np.ndarray, g: np.ndarray) -> None:
    """Improve `beta` in place. The arguments cover the free variables only.

    Each step heads for the optimum of the variables that are still free. One that meets its bound
    on the way is fixed there and leaves the Cholesky factor.
    """
    rounding = np.finfo(K.dtype).eps * np.abs(K.diagonal()).max()
    K = K.astype(np.float64)
    # Steps sum to zero, so they see only the centered kernel; the constant makes it regular again.
    K -= K.mean(axis=0)
    K -= K.mean(axis=1, keepdims=True)
    K += np.abs(K.diagonal()).mean() / len(K)
    factor = _factorize(K, rounding)
    if factor is None:
        return
    lower, upper = np.minimum(y * box, 0), np.maximum(y * box, 0)
    g = g - g.mean()
    free = np.arange(len(y))
    while len(free) > 1:
        sides = np.column_stack([g[free], np.ones(len(free))])
        newton, constant = cho_solve((factor, False), sides, check_finite=False).T
        reduced = newton - constant * (newton.sum() / constant.sum())
        reduced -= reduced.mean()
        direction = np.zeros(len(y))
        direction[free] = reduced
        change = K @ direction
        slope, curvature = g @ direction, direction @ change
        if not slope > 0:
            return
        target = np.where(reduced > 0, upper[free], lower[free])
        room = np.full(len(free), np.inf)
        np.divide(target - beta[free], reduced, out=room, where=reduced != 0)
        nearest = int(room.argmin())
        blocked = curvature * room[nearest] <= slope
        step = room[nearest] if blocked else slope / curvature
        np.clip(beta + step * direction, lower, upper, out=beta)
        if not blocked:
            return
        g -= step * change
        beta[free[nearest]] = target[nearest]
        factor = qr_delete(np.eye(len(free)), factor, nearest, which="col", check_finite=False)[1]
        factor, free = factor[:-1], np.delete(free, nearest)


def _factorize(K: np.ndarray, rounding: float) -> np.ndarray | None:
    """The Cholesky factor under a ridge that covers rounding, or None if K is indefinite."""
    for multiple in (4, 16 * len(K)):
        try:
            ridge = max(multiple * rounding, 1e-100)
            return cholesky(K + ridge * np.eye(len(K)), check_finite=False)
        except LinAlgError:
            continue
    return None
