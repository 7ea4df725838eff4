"""`smo.solve_small` in NumPy, so that a first small matrix does not wait for the compiler.

All problems take their steps together. Each operation is that of the compiled code, in the same
order, so the results agree to the bit and it never matters which of the two ran.
"""

import numpy as np

from simsvc.solvers import smo
from simsvc.solvers.batch import CONVERGED, INTERCEPT, N_ITER, OBJECTIVE
from simsvc.solvers.problem import movable, rescale, summarize
from simsvc.solvers.smo import OPEN, POSITION, SHUT

_MOST_OBJECTS, _MOST_CELLS = 100, 1 << 20
# A process may take this many steps here, which cost about as much as compiling would.
steps_left = 40_000.0


def suits(K: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether problems of these sizes are better solved here than by fetching compiled code."""
    if smo.solve_small.dispatcher or steps_left <= 0:  # type: ignore[attr-defined]
        return False
    return len(K) <= _MOST_OBJECTS and 0 < len(sizes) * sizes.max() ** 2 <= _MOST_CELLS


@np.errstate(all="ignore")  # as in compiled code
def solve_small(K: np.ndarray, problems: smo.Problems) -> None:
    """Arrays are problems × objects. Shorter problems are padded with objects that cannot move."""
    sizes = np.diff(problems.bounds)
    real = np.arange(sizes.max()) < sizes[:, None]
    places = np.where(real, problems.bounds[:-1, None] + np.arange(sizes.max()), 0)
    objects, y = problems.members[places], problems.signs[places].astype(float)
    weights, beta = problems.weights[objects] * real, problems.betas[0, places] * real
    blocks = K[objects[:, :, None], objects[:, None, :]].astype(float) * real[:, None, :]
    g = problems.gradient[None].copy() if problems.gradient_known else y.copy()
    for t in [] if problems.gradient_known else np.flatnonzero(beta.any(axis=0)):
        g -= beta[:, t, None] * blocks[:, t]

    diagonal = blocks.diagonal(axis1=1, axis2=2)
    bends = diagonal[:, :, None] + np.where(real, diagonal, np.inf)[:, None, :] - 2.0 * blocks
    overshoots = np.where(sizes >= smo.OVERSHOOTS_FROM, smo.OVERSHOOT, 1.0)
    box, results = problems.Cs[0] * weights, problems.results
    going, met = np.ones(len(y), bool), np.zeros(len(y), bool)
    for c, C in enumerate(problems.Cs):
        steps = np.zeros(len(y))
        todo = going & ~(met & ((y * beta < box) | ~real).all(axis=1))
        if todo.any():
            part = y[todo], C * weights[todo], beta[todo], g[todo]
            if c:
                part = *part[:2], *rescale(part[0], box[todo], *part[1:])
            rule = overshoots[todo], problems.tol, problems.limits[todo]
            steps[todo], met[todo] = _iterate(blocks[todo], bends[todo], *part, *rule)
            box[todo], beta[todo], g[todo] = part[1:]
        problems.betas[c, places[real & going[:, None]]] = beta[real & going[:, None]]
        found = *summarize(y, box, beta, g), steps, met
        for column, values in zip((INTERCEPT, OBJECTIVE, N_ITER, CONVERGED), found, strict=True):
            results[going, c, column] = values[going]
        going &= met | (steps >= problems.max_iter)
    problems.gradient[:] = g[0, : problems.gradient.size]


def _iterate(
    blocks: np.ndarray,
    bends: np.ndarray,
    y: np.ndarray,
    box: np.ndarray,
    beta: np.ndarray,
    g: np.ndarray,
    overshoots: np.ndarray,
    tol: float,
    limits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`smo._iterate`, which explains the steps. A problem that has ended takes steps of zero."""
    global steps_left
    count, size = y.shape
    rows, curvatures = blocks.reshape(-1, size), np.maximum(bends, 1e-300).ravel()
    halves = np.maximum(bends.reshape(-1, size).view(np.int64), 0) >> 1
    positions, firsts = np.arange(size), np.arange(count) * size
    ceilings, floors = np.where(y > 0, box, 0.0).ravel(), np.where(y > 0, 0.0, -box).ravel()
    rises, falls = (np.where(free, OPEN, SHUT) for free in movable(y, box, beta))
    betas, gs, gates = beta.ravel(), g.ravel(), np.array([SHUT, OPEN])
    done, met, enough = np.zeros(count, int), np.ones(count, bool), np.float64(tol).view(np.int64)
    i, going = firsts + np.where(rises > 0, g, -np.inf).argmax(axis=1), (rises > 0).any(axis=1)
    while True:
        steps_left -= 1 + y.size / 3000
        top = gs[i]
        bits = np.maximum(np.minimum((top[:, None] - g).view(np.int64), falls), 0)
        going &= bits.max(axis=1) >= enough
        t = ((bits - halves.take(i, 0)) & ~POSITION | positions).max(axis=1, initial=0) & POSITION
        j = firsts + t
        slope = top - gs[j]
        sound = (done < limits) & (slope > 0) & (falls.take(j) > 0)
        met &= sound >= going
        going &= sound
        if not np.count_nonzero(going):
            return done, met

        step = overshoots * slope / curvatures[i * size + t]
        up, down = i[going], j[going]
        ceiling, floor, first, second = ceilings[up], floors[down], betas[up], betas[down]
        rise, fall = ceiling - first, second - floor
        length = np.minimum(step[going], np.minimum(rise, fall))
        near = 1e-14 * length
        betas[up] = np.where(rise - length <= near, ceiling, first + length)
        betas[down] = np.where(fall - length <= near, floor, second - length)
        both = np.concatenate([up, down])
        moved = betas[both]
        rises.put(both, gates.take(moved < ceilings[both]))
        falls.put(both, gates.take(moved > floors[both]))
        done += going

        step[going] = length
        change = step[:, None] * (rows.take(i, 0) - rows.take(j, 0))
        np.subtract(g, change, out=g, where=going[:, None])
        bits = (g - top[:, None]).view(np.int64)
        best = np.minimum((bits ^ (bits >> 63 & OPEN)) & ~POSITION | positions, rises).max(axis=1)
        going &= best != SHUT
        i = firsts + (best & POSITION)
