"""The full eigendecomposition, in a form that Ctrl-C can stop."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from subprocess import PIPE

import numpy as np

from similarities.runtime.jit import jit
from simsvc.errors import InputError

# Up to this size it is not worth loading compiled code.
BRIEF = 250
# Up to this size LAPACK returns within a few seconds.
PATIENCE = 3500
# It counts its workspace of 2n² + 6n + 1 numbers in 32 bits.
LARGEST = 32_000


def eigh(matrix: np.ndarray, *, vectors: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues, and their vectors as columns if asked, in the matrix's precision.

    LAPACK cannot be interrupted, and a thread that is left behind in it can hang the
    interpreter's exit. So a large matrix goes to a process, which can be killed. It travels
    through pipes, so that nothing is left on disk.
    """
    if len(matrix) > LARGEST:
        raise InputError(
            f"This needs the whole spectrum of {len(matrix)} objects, and the limit is {LARGEST}. "
            "Use landmarks, a smaller gamma, or a sample of the objects."
        )
    if len(matrix) <= PATIENCE:
        return _decompose(matrix, vectors)
    command = [sys.executable, "-P", "-c", f"import {__name__} as lapack; lapack.serve()"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as child:
        assert child.stdin and child.stdout and child.stderr
        try:
            pickle.dump((matrix, vectors), child.stdin, protocol=5)
            child.stdin.flush()
            return pickle.load(child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            child.kill()
            raise RuntimeError(
                f"The eigendecomposition of {len(matrix)} objects failed. If memory ran out, use "
                f"landmarks or float32. {child.stderr.read().decode(errors='replace')[-300:]}"
            ) from None
        finally:
            child.kill()
            with suppress(BrokenPipeError):
                child.stdin.close()


def serve() -> None:
    """Decompose one matrix for the parent, and end at once if the parent does, however it ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe is closed
        os._exit(1)

    matrix, vectors = pickle.load(sys.stdin.buffer)
    threading.Thread(target=watch, daemon=True).start()
    pickle.dump(_decompose(matrix, vectors), sys.stdout.buffer, protocol=5)
    sys.stdout.buffer.flush()


def _decompose(matrix: np.ndarray, vectors: bool) -> tuple[np.ndarray, np.ndarray]:
    # NumPy lets other threads run meanwhile, but would compute float32 in float64.
    if not vectors:
        return np.linalg.eigvalsh(matrix), np.empty((len(matrix), 0), matrix.dtype)
    if matrix.dtype != np.float32 or len(matrix) <= BRIEF:
        return np.linalg.eigh(matrix)
    values = np.empty(len(matrix), np.float32)
    return values, _eigh_without_gil(np.require(matrix, requirements=["C", "W"]), values)


@jit()
def _eigh_without_gil(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Fill in the eigenvalues and return the vectors; Numba may lose a Ctrl-C over a tuple.

    SciPy's wrapper holds the GIL, so that two threads of a search would take turns.
    """
    found, vectors = np.linalg.eigh(matrix)
    for i in range(len(values)):
        values[i] = found[i]
    return vectors
