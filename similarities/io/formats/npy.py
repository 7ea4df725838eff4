"""NumPy's .npy and .npz files, and the sparse arrays that SciPy saves as .npz."""

import math
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from similarities.errors import InputError
from similarities.io import limits
from similarities.io.formats.arrays import Variable, Variables, array_format
from similarities.io.options import parsing
from similarities.io.source import SourceFile


def _npy_variables(source: SourceFile) -> Variables:
    path = Path(source.path)
    return {"array": _variable("array", lambda: path.open("rb"), path.stat().st_size)}


def _npz_variables(source: SourceFile) -> Variables:
    limits.check_archive(source.path, limits.MAX_UNPACKED_BYTES, "an .npz file")
    with zipfile.ZipFile(source.path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    if {"data.npy", "format.npy", "shape.npy"} <= sizes.keys():
        with parsing("a sparse array"):
            values = sparse.load_npz(source.path)
            getattr(values, "check_format", bool)()
        return {"matrix": Variable("matrix", values.shape, True, lambda: values)}

    def member(name: str) -> IO[bytes]:
        with zipfile.ZipFile(source.path) as archive:
            return archive.open(name)

    found = (_variable(n.removesuffix(".npy"), partial(member, n), sizes[n]) for n in sizes)
    return {variable.name: variable for variable in found}


def _variable(name: str, opened: Callable[[], IO[bytes]], size: int) -> Variable:
    npy = np.lib.format

    def parse(read: Callable[[IO[bytes]], Any]) -> Any:
        with parsing("a NumPy file"), warnings.catch_warnings(action="ignore"), opened() as file:
            return read(file)

    def header(file: IO[bytes]) -> tuple:
        first_version = npy.read_magic(file) == (1, 0)
        return (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(file)

    def load() -> np.ndarray:
        limits.check_shape(shape)
        if dtype.hasobject:
            raise InputError(
                f"{name!r} holds pickled Python objects, which could run code when read. "
                "Save it again after .astype(str) or .astype(float)."
            )
        if math.prod(shape) * dtype.itemsize > size:
            raise InputError(f"the file is too short for the shape {shape}. Save or copy it again.")
        return parse(npy.read_array)

    shape, _, dtype = parse(header)
    return Variable(name, shape, dtype.kind in "biufc", load)


def _is_npz(source: SourceFile) -> bool:
    named = b".npy" in source.start or str(source.path).lower().endswith(".npz")
    return source.start.startswith(b"PK") and named


NPY = array_format("npy", lambda source: source.start.startswith(b"\x93NUMPY"), _npy_variables)
NPZ = array_format("npz", _is_npz, _npz_variables)
