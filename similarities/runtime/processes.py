"""Streaming tasks that hold the GIL through worker processes."""

import functools
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from joblib import Parallel, delayed


class _Unreadable(NamedTuple):
    """A worker's answer when it could not unpickle the shared values."""

    task: Any


def stream(
    workers: int,
    function: Callable[..., Any],
    tasks: Iterable[tuple[Any, Any]],
    shared: Sequence[Any],
) -> Iterator[tuple[Any, Any]]:
    """For each ``(label, task)``, yield ``(label, function(*shared, task))`` when it is done.

    ``shared`` travels through a file that each worker reads once. If it cannot travel, the tasks
    run in this process.
    """
    tasks = iter(tasks)
    with tempfile.TemporaryDirectory(prefix="similarities-") as folder:
        path = Path(folder, "shared.pickle")
        if _write(path, shared):
            refused: list[tuple[Any, Any]] = []

            def calls() -> Iterator[Any]:
                while not refused and (item := next(tasks, None)):
                    yield delayed(_run)(path, function, *item)

            pool = Parallel(workers, backend="loky", batch_size=1, return_as="generator_unordered")
            answers = pool(calls())
            try:
                for label, result in answers:
                    if isinstance(result, _Unreadable):
                        refused.append((label, result.task))
                    else:
                        yield label, result
            finally:
                # joblib warns of unused results, which is no news after an error or Ctrl-C.
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    answers.close()
            for label, task in refused:
                yield label, function(*shared, task)
    for label, task in tasks:
        yield label, function(*shared, task)


def _write(path: Path, shared: Sequence[Any]) -> bool:
    try:
        with path.open("wb") as file:
            cloudpickle.dump(shared, file)
    except Exception:  # a user's __reduce__ can raise anything
        return False
    return True


@functools.lru_cache(maxsize=1)
def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return cloudpickle.load(file)
    except Exception:
        return None


def _run(path: Path, function: Callable[..., Any], label: Any, task: Any) -> tuple[Any, Any]:
    shared = _read(path)
    return label, _Unreadable(task) if shared is None else function(*shared, task)
