import signal
import sys
import threading
import time

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from similarities.errors import InputWarning, warn
from similarities.runtime.parallel import blas, check_canceled, count_workers, map_tasks


def test_results_keep_their_order_and_tasks_overlap():
    together = threading.Barrier(3, timeout=20)

    def task(offset, i):
        together.wait()
        return offset + i

    assert map_tasks(task, range(9), 3, shared=[10]) == list(range(10, 19))


def test_nested_calls_share_the_cores():
    assert map_tasks(lambda _: count_workers(8), range(4), 4) == [1] * 4
    assert map_tasks(lambda _: count_workers(8), range(2), 4) == [2] * 2
    assert map_tasks(lambda _: count_workers(8), range(1), 4) == [8]
    calls = [joblib.delayed(count_workers)(8)] * 2
    assert joblib.Parallel(2, backend="threading")(calls) == [1, 1]


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_is_limited_during_the_tasks_and_restored():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert map_tasks(blas_threads, range(2), 2) == [{1} if before else set()] * 2
        assert blas_threads() == before


def test_the_earliest_failure_is_raised_and_the_rest_is_dropped():
    started, second_failed = [], threading.Event()

    def task(i):
        started.append(i)
        if i == 0:
            second_failed.wait(20)
        second_failed.set()
        raise KeyError(i)

    with pytest.raises(KeyError, match="0"):
        map_tasks(task, range(100), 2)
    assert sorted(started) == [0, 1]


def test_ctrl_c_returns_at_once_and_stops_the_other_threads():
    running, stopped = threading.Event(), threading.Event()

    def task(_):
        if threading.current_thread() is threading.main_thread():
            running.wait(20)
            signal.raise_signal(signal.SIGINT)
        running.set()
        try:
            for _ in range(6000):
                check_canceled()
                time.sleep(0.01)
        finally:
            stopped.set()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            map_tasks(task, range(2), 2)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert stopped.wait(20)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_meaningless_n_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        map_tasks(abs, [1, 2], n_jobs)


def test_overlapping_calls_restore_blas_and_leave_other_threads_free_to_limit_it():
    entered, leave, seen = threading.Event(), threading.Event(), []

    def outlast():
        with blas.limited(1):
            entered.set()
            leave.wait(20)
        seen.append(blas_threads())
        with threadpool_limits(1, "blas"):
            seen.append(blas_threads())

    before = blas_threads()
    other = threading.Thread(target=outlast)
    with blas.limited(1):
        other.start()
        entered.wait(20)
    leave.set()
    other.join()
    assert seen == [before, {1} if before else set()]


def test_a_warning_on_any_thread_points_at_the_calling_line():
    together = threading.Barrier(2, timeout=20)
    # A task whose code counts as the library's.
    scope = {"__name__": "similarities.task", "warn": warn, "together": together}
    task = eval("lambda text: (together.wait(), warn(text))", scope)
    with pytest.warns(InputWarning) as caught:
        line, _ = sys._getframe().f_lineno, map_tasks(task, ["first", "second"], 2)
    assert [(w.filename, w.lineno) for w in caught] == [(__file__, line)] * 2
