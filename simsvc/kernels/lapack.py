"""The full eigendecomposition, in a form that Ctrl-C can stop."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import linalg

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
    interpreter's exit. So a large matrix goes to a process, which can be killed.
    """
    if len(matrix) > LARGEST:
        raise InputError(
            f"This needs the whole spectrum of {len(matrix)} objects, and the limit is {LARGEST}. "
            "Use landmarks, a smaller gamma, or a sample of the objects."
        )
    if len(matrix) <= PATIENCE:
        return _decompose(matrix, vectors)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "exchange.npz"
        np.savez(path, matrix=matrix, vectors=vectors)
        child = subprocess.run([sys.executable, "-P", __file__, path], capture_output=True)
        if child.returncode:
            raise RuntimeError(
                f"The eigendecomposition of {len(matrix)} objects failed. If memory ran out, use "
                f"landmarks or float32. {child.stderr.decode(errors='replace')[-300:]}"
            )
        with np.load(path) as result:
            return result["values"], result["vectors"]


def _decompose(matrix: np.ndarray, vectors: bool) -> tuple[np.ndarray, np.ndarray]:
    # NumPy lets other threads run meanwhile, but would compute float32 in float64.
    if not vectors:
        return np.linalg.eigvalsh(matrix), np.empty((len(matrix), 0), matrix.dtype)
    if matrix.dtype == np.float32:
        if not BRIEF < len(matrix) <= PATIENCE:
            return linalg.eigh(matrix, driver="evd", check_finite=False)
        return _eigh_without_gil(np.require(matrix, requirements=["C", "W"]))
    return np.linalg.eigh(matrix)


@jit()
def _eigh_without_gil(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """SciPy's wrapper holds the GIL, so that two threads of a search would take turns."""
    return np.linalg.eigh(matrix)


if __name__ == "__main__":
    with np.load(sys.argv[1]) as given:
        found = _decompose(given["matrix"], bool(given["vectors"]))
    np.savez(sys.argv[1], values=found[0], vectors=found[1])
