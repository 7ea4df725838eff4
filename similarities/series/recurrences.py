"""The dynamic programs of the elastic measures, for LANES pairs at a time.

One row series meets LANES column series, whose steps are interleaved: step j of lane l lies at
j * LANES + l. A single row of the table is kept, indexed by the diagonal j − i, and updated in
place. The cell at k then has its diagonal neighbor at k, the one above at k + LANES and the one to
the left at k − LANES, so a row is one flat loop that the compiler vectorizes. Indices are unsigned
to spare that loop the test for negative ones.
"""

import numpy as np

from similarities.runtime.jit import jit

LANES = 32
STEP = np.uint64(LANES)
Array = np.ndarray


@jit()
def _aligned(size: int) -> Array:
    """An empty vector that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + 8)
    skip = (8 - np.int64(spare.ctypes.data) // 8 % 8) % 8
    return spare[skip : skip + size]


@jit()
def _interleave(values: Array, starts: Array, lengths: Array) -> Array:
    """Channels × (steps × lanes), after one step of padding. What lies past an end is zero."""
    size = (lengths.max() + 1) * LANES
    lanes = _aligned(values.shape[1] * size).reshape(values.shape[1], size)
    lanes[:] = 0.0
    for lane in range(len(starts)):
        for j in range(lengths[lane]):
            for channel in range(values.shape[1]):
                lanes[channel, (j + 1) * LANES + lane] = values[starts[lane] + j, channel]
    return lanes


@jit()
def _reach(n: int, m: int, window: float) -> tuple[int, int]:
    """How far a path may stray below and above the diagonal; it can always reach the corner."""
    radius = int(np.rint(window * max(n, m)))
    return min(n - 1, radius + max(0, n - m)), min(m - 1, radius + max(0, m - n))


@jit()
def _band(n: int, lengths: Array, window: float, fence: Array) -> tuple[int, int]:
    """The widest reach of any lane. ``fence`` becomes 0 within a lane's own band, else infinite."""
    below = above = 0
    for m in lengths:
        down, up = _reach(n, m, window)
        below, above = max(below, down), max(above, up)
    fence[: (below + above + 3) * LANES] = np.inf
    for lane, m in enumerate(lengths):
        down, up = _reach(n, m, window)
        for slot in range(below - down + 1, below + up + 2):
            fence[slot * LANES + lane] = 0.0
    return below, above


@jit()
def _start(row: Array, below: int, above: int) -> None:
    """Set the row before the first, from which only the corner can be entered."""
    for k in range((below + above + 3) * LANES):
        row[k] = np.inf
    for k in range((below + 1) * LANES, (below + 2) * LANES):
        row[k] = 0.0


@jit(inline="always")
def _least(x: float, y: float) -> float:
    return x if x < y else y


@jit(inline="always")
def _most(x: float, y: float) -> float:
    return x if x > y else y


@jit()
def _raise(squares: Array, count: np.uint64, power: float) -> None:
    """Turn squared distances into distances to the given power."""
    if power == 1.0:
        for k in range(count):
            squares[k] = np.sqrt(squares[k])
    elif power != 2.0:
        for k in range(count):
            squares[k] = squares[k] ** (power / 2)


@jit()
def dtw(
    a: Array,
    a_starts: Array,
    a_lengths: Array,
    b: Array,
    b_starts: Array,
    b_lengths: Array,
    window: float,
    power: float,
) -> Array:
    """The least sum of ‖a_i − b_j‖ ** power along a warping path."""
    result = np.empty((len(a_starts), len(b_starts)))
    size = (a_lengths.max() + b_lengths.max() + 1) * LANES
    row, fence, costs = _aligned(size), _aligned(size), _aligned(size)
    channels = a.shape[1]
    for first in range(0, len(b_starts), LANES):
        lengths = b_lengths[first : first + LANES]
        lanes = _interleave(b, b_starts[first : first + LANES], lengths)
        y = lanes[0]
        m = lengths.max()
        plain = channels == 1 and power == 2.0 and lengths.min() == m
        n = below = above = 0
        for index in range(len(a_starts)):
            if a_lengths[index] != n:
                n = a_lengths[index]
                below, above = _band(n, lengths, window, fence)
            _start(row, below, above)
            for i in range(n):
                j = max(0, i - below)
                count = np.uint64((min(m, i + above + 1) - j) * LANES)
                source = np.uint64((j + 1) * LANES)
                left = np.uint64((j - i + below) * LANES)
                here, up = left + STEP, left + STEP + STEP
                x = a[a_starts[index] + i, 0]
                if plain:
                    for k in range(count):
                        gap = x - y[source + k]
                        best = _least(_least(row[here + k], row[up + k]), row[left + k])
                        row[here + k] = gap * gap + best
                    continue
                if channels == 1 and power == 1.0:
                    for k in range(count):
                        costs[k] = abs(x - y[source + k])
                elif channels == 1 and power == 0.5:
                    for k in range(count):
                        costs[k] = np.sqrt(abs(x - y[source + k]))
                else:
                    for k in range(count):
                        costs[k] = (x - y[source + k]) ** 2
                    for channel in range(1, channels):
                        x = a[a_starts[index] + i, channel]
                        for k in range(count):
                            costs[k] += (x - lanes[channel, source + k]) ** 2
                    _raise(costs, count, power)
                for k in range(count):
                    best = _least(_least(row[here + k], row[up + k]), row[left + k])
                    row[here + k] = costs[k] + fence[here + k] + best
            for lane in range(len(lengths)):
                result[index, first + lane] = row[(lengths[lane] - n + below + 1) * LANES + lane]
    return result


@jit(inline="always")
def _outside(x: float, y: float, z: float) -> float:
    """How far x lies outside the interval between y and z."""
    return _most(_most(_least(y, z) - x, x - _most(y, z)), 0.0)


@jit()
def msm(
    a: Array,
    a_starts: Array,
    a_lengths: Array,
    b: Array,
    b_starts: Array,
    b_lengths: Array,
    window: float,
    cost: float,
) -> Array:
    """The cheapest moves, splits and merges that turn a into b, summed over the channels."""
    result = np.zeros((len(a_starts), len(b_starts)))
    size = (a_lengths.max() + b_lengths.max() + 1) * LANES
    row, fence = _aligned(size), _aligned(size)
    for first in range(0, len(b_starts), LANES):
        lengths = b_lengths[first : first + LANES]
        lanes = _interleave(b, b_starts[first : first + LANES], lengths)
        m = lengths.max()
        n = below = above = 0
        for index in range(len(a_starts)):
            if a_lengths[index] != n:
                n = a_lengths[index]
                below, above = _band(n, lengths, window, fence)
            for channel in range(a.shape[1]):
                _start(row, below, above)
                steps = lanes[channel]
                x = 0.0
                for i in range(n):
                    j = max(0, i - below)
                    count = np.uint64((min(m, i + above + 1) - j) * LANES)
                    source = np.uint64(j * LANES)
                    left = np.uint64((j - i + below) * LANES)
                    here, up = left + STEP, left + STEP + STEP
                    last_x, x = x, a[a_starts[index] + i, channel]
                    for k in range(count):
                        last_y, y = steps[source + k], steps[source + STEP + k]
                        move = row[here + k] + abs(x - y)
                        merge = row[up + k] + (cost + _outside(x, last_x, y))
                        split = row[left + k] + (cost + _outside(y, last_y, x))
                        row[here + k] = _least(_least(move, merge), split) + fence[here + k]
                for lane in range(len(lengths)):
                    corner = (lengths[lane] - n + below + 1) * LANES + lane
                    result[index, first + lane] += row[corner]
    return result
