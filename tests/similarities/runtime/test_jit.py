import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
from numba import types

from similarities.runtime.jit import ANNOUNCEMENT, jit
from similarities.series import recurrences


def run(code, folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_a_small_problem_needs_no_compiler_and_a_long_compilation_is_announced_once(tmp_path):
    code = """
import sys
import numpy as np
from similarities import pairwise
from similarities.runtime import jit
jit.ANNOUNCE_SECONDS = 0.01
X = np.random.default_rng(0).random((100, 3))
small = pairwise("euclidean", X[:27])
assert "numba" not in sys.modules
for dtype in np.float32, np.float64:
    assert np.allclose(pairwise("euclidean", X.astype(dtype))[:27, :27], small, atol=1e-5)
"""
    assert run(code, tmp_path) == ANNOUNCEMENT + "\n"
    assert run(code, tmp_path) == ""


def test_the_plain_form_calls_plain_callees():
    lengths = np.array([5, 7])
    fences = np.zeros((2, 20 * recurrences.LANES))
    assert recurrences._band.plain(6, lengths, 0.5, fences[0]) == (4, 5)
    assert recurrences._band(6, lengths, 0.5, fences[1]) == (4, 5)
    assert (fences[0] == fences[1]).all()
    assert recurrences._band.plain.__globals__["_reach"] is recurrences._reach.plain


def test_a_compiled_function_travels_by_name():
    assert pickle.loads(pickle.dumps(recurrences.dtw)) is recurrences.dtw


# C's raise() leaves the signal pending until Python code runs, as a key press would.
send_signal = types.ExternalFunction("raise", types.intc(types.intc))


@jit()
def interrupted(number):
    send_signal(number)
    return np.zeros(2), np.ones(2)


@pytest.mark.skipif(sys.platform == "win32", reason="Numba may not find the C library's raise")
def test_ctrl_c_during_a_call_that_returns_arrays_is_a_keyboard_interrupt():
    interrupted(0)  # no signal
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupted(int(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, previous)
