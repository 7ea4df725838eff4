"""Where the tiles of a matrix go: memory, the caller's array or a file."""

import errno
import os
import shutil
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from similarities.engine.tiles import LANES, Index, cells
from similarities.errors import InputError, Wording
from similarities.runtime.memory import require_memory


class Output:
    """A matrix that is allocated when its first values show their type."""

    def __init__(
        self, shape: tuple[int, int], array: np.ndarray | None = None, path: Path | None = None
    ) -> None:
        if array is not None and not (
            isinstance(array, np.ndarray)
            and array.shape == shape
            and array.dtype in (np.float32, np.float64)
            and array.flags.writeable
        ):
            raise InputError(
                f"out must be a file name or a writable float32 or float64 array of shape {shape}."
            )
        self.shape, self.path = shape, path
        self._array = array
        self._lock = threading.Lock()
        if array is None:
            self._check_room(np.dtype(np.float32))

    @classmethod
    @contextmanager
    def mapped(cls, shape: tuple[int, int], path: Path) -> Iterator["Output"]:
        """A ``.npy`` file, unmapped at the end: Windows cannot rename or delete a mapped file."""
        output = cls(shape, path=path)
        try:
            yield output
            output.array().flush()  # type: ignore[attr-defined]
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # their variables may hold the map
            raise
        finally:
            with output._lock:
                # A thread that outlives Ctrl-C fails on this, and does not make the file anew.
                output._array = np.empty((0, 0))

    def array(self, dtype: Any = np.float64) -> np.ndarray:
        """The matrix; of this type if it does not exist yet."""
        with self._lock:
            if self._array is None:
                self._array = self._allocate(np.dtype(dtype))
            return self._array

    def write(self, rows: Index, columns: Index, values: np.ndarray, mirror: bool) -> None:
        array = self.array(values.dtype)
        array[cells(rows, columns)] = values
        if mirror:  # in strips, which stay in the processor's cache while they are transposed
            for start in range(0, len(rows), LANES):
                strip = slice(start, start + LANES)
                array[cells(columns, rows[strip])] = values[strip].T

    def _allocate(self, dtype: np.dtype) -> np.ndarray:
        self._check_room(dtype)
        if self.path is None:
            return np.empty(self.shape, dtype)
        array = np.lib.format.open_memmap(self.path, "w+", dtype, self.shape)
        with self.path.open("rb+") as file:
            reserve(file, self.path.stat().st_size)
        return array

    def _check_room(self, dtype: np.dtype) -> None:
        if self.path is not None:
            require_disk(self.path.parent, self.shape[0] * self.shape[1] * dtype.itemsize)
        else:
            remedy = Wording(
                "Write it to disk with pairwise(..., out='matrix.npy'), or compare", "Compare"
            )
            require_memory(self.shape, dtype.itemsize, remedy, " with fewer objects.")


def reserve(file: IO[bytes], size: int) -> None:
    """Claim the room now: writing to a sparse mapped file on a full disk kills the process."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)


def require_disk(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise OSError(
            errno.ENOSPC,
            f"The disk of {folder} is too full: the values need at least {size / 1e6:,.1f} MB, "
            f"and {free / 1e6:,.1f} MB are free. Free some space or choose another folder.",
        )
