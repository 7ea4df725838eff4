"""Computing a matrix of proximities."""

import os
from pathlib import Path

import numpy as np

from similarities.comparing import PairError, refuse_non_finite
from similarities.engine.blocks import Blocks
from similarities.engine.output import Output
from similarities.engine.prepared import PreparedObjects, explain
from similarities.names import MeasureLike, as_measure
from similarities.objects import Objects
from similarities.runtime.atomic import atomic_path
from similarities.runtime.parallel import count_workers, map_threads


def pairwise(
    measure: MeasureLike,
    A: Objects,
    B: Objects | None = None,
    n_jobs: int | None = -1,
    *,
    allow_nan: bool = False,
    out: np.ndarray | str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> np.ndarray:
    """Compare every object of ``A`` with every object of ``B``.

    Parameters
    ----------
    measure : Measure, str or callable
        A measure, its name, the name of a SciPy metric, or a function ``f(a, b)``. Parameters
        that it leaves open are fitted on the columns.
    A, B : collections
        The objects of the rows and of the columns. Without ``B``, both are ``A``, and a symmetric
        measure computes only half of the matrix.
    n_jobs : int, default=-1
        Cores to use; -1 is all of them. Compiled measures run on threads, and Python code on
        processes if it proves slow. Under ``joblib.parallel_config(backend="dask")`` both run on
        the cluster.
    allow_nan : bool, default=False
        Whether NaN is passed on as a missing value, instead of refused. Infinity is always refused.
    out : array or path, optional
        An array or memory map to fill, or the name of a ``.npy`` file to write and map.
    cache : path, optional
        A folder that keeps values as they are computed. A later call with the same measure
        computes only the pairs that are not there.
    progress : bool, default=True
        Whether work that lasts more than two seconds shows a progress bar.

    Returns
    -------
    ndarray of shape (len(A), len(B))
        In float32 if the measure computes in float32, else in float64.

    Raises
    ------
    ValueError
        If the measure fails on a pair, or the matrix cannot fit in memory.
    OSError
        If the disk of ``out`` or ``cache`` is full.

    Examples
    --------
    >>> pairwise("levenshtein", ["kitten", "mitten"], ["sitting", "kitten"])
    array([[3., 0.],
           [3., 1.]])
    """
    # Bad arguments are refused before any work.
    as_measure(measure)
    count_workers(n_jobs)
    rows = PreparedObjects.of(measure, A)
    columns = rows if B is None or B is A else PreparedObjects.of(measure, B)
    shape = len(rows), len(columns)

    def fill(output: Output) -> None:
        if 0 not in shape:
            blocks = Blocks(measure, rows, columns, n_jobs, allow_nan, progress, cache)
            blocks.fill(output, range(shape[0]), range(shape[1]))

    if not isinstance(out, str | os.PathLike):
        fill(output := Output(shape, out))
        return output.array()
    with atomic_path(out) as temporary, Output.mapped(shape, temporary) as output:
        fill(output)
    return np.load(Path(out).expanduser(), mmap_mode="r+")


def diagonal(
    measure: MeasureLike, objects: Objects, n_jobs: int | None = -1, allow_nan: bool = False
) -> np.ndarray:
    """Compare each object with itself. Open parameters are fitted on these objects."""
    objects = PreparedObjects.of(measure, objects)
    if len(objects) == 0:
        return np.empty(0)
    fitted, prepared = objects.fitted, objects.prepared
    step = 1024

    def compute(start: int) -> np.ndarray:
        try:
            values = np.asarray(fitted.diagonal(prepared[start : start + step]))
            refuse_non_finite(values[:, None], allow_nan)
        except PairError as error:
            index = start + error.args[0]
            located = PairError(index, index, error.args[2])
            raise explain(located, fitted, objects, objects) from error.__cause__
        return values

    starts = range(0, len(objects), step)
    return np.concatenate(map_threads(compute, starts, n_jobs if fitted.compiled else 1))
