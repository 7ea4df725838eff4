"""Computing blocks of a matrix: tile by tile, on threads, processes or a cluster."""

import functools
import reprlib
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext
from typing import Any

import numpy as np

from similarities.comparing import Block, PairError, compare_each, evaluate
from similarities.engine.output import Output
from similarities.engine.tiles import Index, Plan, Tile, as_key, compact
from similarities.errors import InputError
from similarities.measure import Function, Measure
from similarities.names import as_measure
from similarities.objects import as_objects, object_array
from similarities.runtime import cluster, processes
from similarities.runtime.parallel import (
    blas,
    check_cancelled,
    count_workers,
    cpu_count,
    dask_client,
    is_nested,
    map_threads,
)
from similarities.runtime.progress import Progress

# Python code is timed for this long before processes are considered.
PROBE_SECONDS = 0.03
# The time that processes must save to be worth starting. Unpickling a Measure imports
# scikit-learn, which a plain function does not need.
START_SECONDS = {"function": 0.5, "measure": 1.5}

OnTile = Callable[[Tile, np.ndarray], None]


class Blocks:
    """Prepares the objects once, then serves any block of the matrix ``A`` × ``B``.

    The measure is fitted on the columns, and kept as ``measure``. Rows and columns are slices,
    positions or masks. One instance may be called from several threads.
    """

    def __init__(
        self,
        measure: Any,
        A: Any,
        B: Any = None,
        n_jobs: int | None = -1,
        allow_nan: bool = False,
        progress: bool = False,
    ) -> None:
        rows = as_objects(A)
        columns = rows if B is None or B is A else as_objects(B)
        self.measure = as_measure(measure).fit(columns)
        self.shape = len(rows), len(columns)
        self.n_jobs, self.allow_nan, self.progress = n_jobs, allow_nan, progress
        self._objects = rows, columns
        self._mirrored = columns is rows and self.measure.symmetric
        prepared = prepare(self.measure, rows)
        self._prepared = prepared, prepared if columns is rows else prepare(self.measure, columns)
        self._shipment = cluster.Shipment(
            (_block_function(self.measure), self.measure._by_pairs, allow_nan, *self._prepared)
        )

    def __call__(
        self, rows: Any = slice(None), columns: Any = slice(None), out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return ``measure(A[i], B[j])`` for each ``i`` in rows and ``j`` in columns."""
        rows, columns = _as_index(rows, self.shape[0]), _as_index(columns, self.shape[1])
        return self.fill(Output((len(rows), len(columns)), out), rows, columns)

    def reverse(self, rows: Any = slice(None), columns: Any = slice(None)) -> np.ndarray:
        """Return ``measure(B[j], A[i])``, also as rows × columns."""
        if self.measure.symmetric:
            return self(rows, columns)
        rows, columns = _as_index(rows, self.shape[0]), _as_index(columns, self.shape[1])
        values = self.fill(Output((len(columns), len(rows))), columns, rows, backward=True)
        return np.ascontiguousarray(values.T)

    def fill(
        self,
        output: Output,
        rows: Index,
        columns: Index,
        *,
        backward: bool = False,
        known: np.ndarray | None = None,
        on_tile: OnTile | None = None,
    ) -> np.ndarray:
        """Compute the cells of ``output`` that are not ``known``, and tell ``on_tile`` of each."""
        mirrored = self._mirrored and _same(rows, columns)
        whole = Tile(range(len(rows)), range(len(columns)), mirrored)
        plan = Plan(whole, self._tile_size(whole), self.measure._by_pairs, known)
        label = type(self.measure).__name__
        progress = Progress(label, plan.remaining, self.progress and not is_nested())

        def task(tile: Tile) -> tuple[Any, ...]:
            return backward, _take(rows, tile.rows), _take(columns, tile.columns), tile.triangle

        def accept(tile: Tile, result: tuple[np.ndarray, float]) -> None:
            values, seconds = result
            plan.record(tile.pairs, seconds)
            output.write(tile.rows, tile.columns, values, mirrored and not tile.triangle)
            if on_tile:
                on_tile(tile, values)
            progress.advance(tile.pairs)

        try:
            # The last bit of a BLAS result can depend on its number of threads.
            with closing(progress), blas.limited(1) if self.measure.compiled else nullcontext():
                self._run(plan, task, accept)
        except PairError as error:
            objects = self._objects[::-1] if backward else self._objects
            raise explain(error, self.measure, *objects) from error.__cause__
        except BrokenExecutor as error:
            raise InputError(
                f"A process crashed or ran out of memory while computing {self.measure!r}. "
                "Run with n_jobs=1 to find the cause."
            ) from error
        return output.array()

    def _tile_size(self, whole: Tile) -> int:
        # Not a function of n_jobs, since a tile's shape can change the last bit of a BLAS result.
        largest = self.measure.tile_pairs
        return min(largest, max(1, largest // 32, whole.pairs // (4 * cpu_count())))

    def _run(self, plan: Plan, task: Callable[[Tile], Any], accept: Callable[..., None]) -> None:
        block, by_pairs, allow_nan, A, B = shared = self._shipment.values

        def compute(tile: Tile) -> float:
            result = evaluate(block, by_pairs, allow_nan, A, B, task(tile))
            accept(tile, result)
            return result[1]

        def tasks() -> Iterator[tuple[Tile, Any]]:
            return ((tile, task(tile)) for tile in plan)

        results: Any
        client = dask_client(self.n_jobs)
        if client is not None and plan.remaining > plan.size:
            plan.workers = cluster.cluster_threads(client)
            results = cluster.stream(client, evaluate, tasks(), self._shipment)
        elif self.measure.compiled and not plan.adaptive:
            map_threads(compute, list(plan), self.n_jobs)
            return
        else:
            workers = count_workers(self.n_jobs)
            if self.measure.compiled:  # a pair() that releases the GIL
                if self._run_until_slow(plan, compute, workers, 0):
                    plan.workers = workers
                    map_threads(compute, list(plan), workers)
                return
            start = START_SECONDS["function" if type(self.measure) is Function else "measure"]
            if not self._run_until_slow(plan, compute, 1 if is_nested() else workers, start):
                return
            plan.workers = workers
            results = processes.stream(workers, evaluate, tasks(), shared)
        with closing(results):
            for tile, result in results:
                accept(tile, result)

    @staticmethod
    def _run_until_slow(
        plan: Plan, compute: Callable[[Tile], float], workers: int, start_seconds: float
    ) -> bool:
        """Compute tiles here. Stop, and return True, if workers would finish the rest sooner."""
        seconds, pairs = 0.0, 0
        for count, tile in enumerate(plan):
            check_cancelled()
            took = compute(tile)
            if count == 0:  # it may have imported or compiled something
                continue
            seconds, pairs = seconds + took, pairs + tile.pairs
            saving = plan.remaining * seconds / pairs * (1 - 1 / workers)
            if seconds > PROBE_SECONDS and saving > start_seconds:
                return True
        return False


def prepare(measure: Measure, objects: np.ndarray) -> Any:
    """``measure.prepare``, with a failure traced to the measure and, if possible, the object."""
    if len(objects) == 0:
        return objects
    try:
        prepared = measure.prepare(objects)
    except (ValueError, MemoryError) as error:
        if isinstance(error, PairError):
            raise explain(error, measure, objects, objects) from error.__cause__
        raise
    except Exception as error:
        raise InputError(
            f"{measure!r} could not prepare {_unprepared(measure, objects)}: "
            f"{type(error).__name__}: {error}. Correct the objects or the measure."
        ) from error
    if not hasattr(prepared, "__len__") or len(prepared) != len(objects):
        raise InputError(f"prepare() of {measure!r} must return one item for each object.")
    if isinstance(prepared, list):  # a list does not take an array of positions
        return object_array(prepared)
    return prepared


def _unprepared(measure: Measure, objects: np.ndarray) -> str:
    for index in range(len(objects)):
        try:
            measure.prepare(objects[index : index + 1])
        except Exception:
            return f"object {index} ({_describe(objects[index])})"
    return "the objects"


def explain(error: PairError, measure: Measure, rows: Any, columns: Any) -> InputError:
    """The error for the user: the measure, the pair and what happened."""
    i, j, what = error.args
    return InputError(
        f"{measure!r} failed for objects {i} and {j} ({_describe(rows[i])} and "
        f"{_describe(columns[j])}): it {what}. Correct these objects, or make the measure "
        "return a finite number for them."
    )


def _describe(item: Any) -> str:
    if isinstance(item, np.ndarray) and item.size > 4:
        return f"an array of shape {item.shape}"
    return reprlib.repr(item.tolist() if isinstance(item, np.ndarray | np.generic) else item)


def _block_function(measure: Measure) -> Block:
    if type(measure) is Function:  # without the Measure, workers need not import scikit-learn
        return functools.partial(compare_each, measure.function)
    return measure.block


def _as_index(key: Any, n: int) -> Index:
    if isinstance(key, slice):
        span = range(n)[key]
        return span if span.step == 1 else np.asarray(span, dtype=np.intp)
    index = np.atleast_1d(key)
    if len(index) == 0:
        return range(0)
    return compact(np.arange(n)[index])


def _same(rows: Index, columns: Index) -> bool:
    if isinstance(rows, range) and isinstance(columns, range):
        return rows == columns
    return len(rows) == len(columns) and np.array_equal(rows, columns)


def _take(index: Index, part: Index) -> slice | np.ndarray:
    if isinstance(part, range):
        return as_key(index[part.start : part.stop])
    return part + index.start if isinstance(index, range) else index[part]
