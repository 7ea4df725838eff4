"""The repair of large matrices, with its limits scaled down."""

import os
import select
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from simsvc import KernelMap, SimilaritySVC
from simsvc.kernels import decomposition, lapack, linalg

N = 600


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(decomposition, "EXACT_LIMIT", 100)
    monkeypatch.setattr(linalg, "BLOCK", 32)
    monkeypatch.setattr(linalg, "LEAST_RANK", 64)


def problem(dtype=np.float64, n=N + 300):
    X = np.random.default_rng(0).normal(size=(n, 2))
    return (cdist(X, X, "chebyshev") ** 1.5).astype(dtype), X[:, 0] * X[:, 1] > 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["clip", "flip"])
def test_it_is_psd_replays_and_is_near_the_exact_repair(monkeypatch, name, dtype):
    D = problem(dtype, N)[0]
    kernel_map = KernelMap(repair=name)
    kernel = kernel_map.fit_transform(D)
    values = np.linalg.eigvalsh(kernel.astype(float))
    assert kernel.dtype == dtype
    assert np.array_equal(kernel, kernel.T)
    assert values[0] > -10 * np.finfo(dtype).eps * values[-1]
    assert (values > 1e-5).sum() == kernel_map.report_.rank <= N // 3
    assert "negative_fraction" in kernel_map.report_.estimated
    assert_allclose(kernel_map.transform(D), kernel, atol=2e-5)
    monkeypatch.setattr(decomposition, "EXACT_LIMIT", N)
    exact = KernelMap(repair=name).fit_transform(D)
    assert np.linalg.norm(kernel - exact) < 0.1 * np.linalg.norm(exact)


def test_it_classifies_as_the_exact_clip(monkeypatch):
    D, y = problem()
    fast = SimilaritySVC().fit(D[:N, :N], y[:N])
    monkeypatch.setattr(decomposition, "EXACT_LIMIT", N)
    exact = SimilaritySVC().fit(D[:N, :N], y[:N])
    assert fast.repair_report_.rank and exact.repair_report_.rank is None
    assert np.mean(fast.predict(D[N:, :N]) != exact.predict(D[N:, :N])) <= 0.02


@pytest.mark.parametrize("unit", [1e-20, 1.0, 1e20])
def test_a_matrix_of_low_rank_is_clipped_exactly(unit):
    X = np.random.default_rng(0).normal(size=(N, 6)) * [1, 1, 1, 1, 0.01, 0.3]
    X -= X.mean(axis=0)
    K = (X * [1, 1, 1, 1, 1, -1]) @ X.T
    values, U = np.linalg.eigh(K)
    kernel_map = KernelMap()
    kernel = kernel_map.fit_transform(K * unit) / unit
    assert_allclose(kernel, (U * np.maximum(values, 0)) @ U.T, atol=1e-4)
    assert kernel_map.report_.rank == 5


def test_a_flat_spectrum_gets_the_exact_repair():
    report = KernelMap(conversion="gaussian", gamma=30).fit(problem(n=300)[0]).report_
    assert (report.action, report.rank, len(report.eigenvalues)) == ("clip", None, 300)


def test_it_holds_few_matrices_at_once():
    D = problem(np.float32, 1500)[0]
    KernelMap().fit(D[:50, :50])
    tracemalloc.start()
    KernelMap(gamma=0.5).fit(D)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * D.nbytes


def test_another_process_finds_the_same_eigenpairs(monkeypatch):
    monkeypatch.setattr(lapack, "PATIENCE", 10)
    D = problem(np.float32, 40)[0]
    values, vectors = lapack.eigh(D)
    assert vectors.dtype == np.float32
    assert_allclose(values, np.linalg.eigvalsh(D), atol=1e-4)
    assert_allclose(D @ vectors, vectors * values, atol=1e-4)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_long_decomposition(monkeypatch):
    children = []

    class Interrupted(subprocess.Popen):
        def __enter__(self):
            children.append(self)
            threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
            return self

    monkeypatch.setattr(lapack, "PATIENCE", 10)
    monkeypatch.setattr(subprocess, "Popen", Interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            lapack.eigh(problem(n=2500)[0])
    finally:
        signal.signal(signal.SIGINT, before)
    assert children[0].wait() == -signal.SIGKILL


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_leaves_no_process_and_no_file(tmp_path):
    ended, held = os.pipe()  # it ends only when parent and child have both ended
    script = f"""
import functools, os, pickle, signal, subprocess, numpy as np
from simsvc.kernels import lapack
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[{held}])
pickle.load = lambda stream: os.kill(os.getpid(), signal.SIGTERM)  # once the child has the matrix
lapack.eigh(np.random.default_rng(0).random((5000, 5000)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], pass_fds=[held], env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    os.close(held)
    assert done.returncode == -signal.SIGTERM
    assert select.select([ended], [], [], 5)[0] and not list(tmp_path.iterdir())
    os.close(ended)


def test_a_matrix_beyond_lapack_is_refused_at_once():
    with pytest.raises(ValueError, match="landmarks"):
        lapack.eigh(np.broadcast_to(1.0, (40_000, 40_000)))
