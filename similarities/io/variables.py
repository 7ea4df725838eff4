"""The named arrays in .npy, .npz and .mat files, sized before they are loaded."""

import math
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from similarities.io import limits
from similarities.io.matfile import check_mat_file
from similarities.io.options import parsing


@dataclass(frozen=True)
class Variable:
    path: Path
    format: str
    name: str
    shape: tuple[int, ...]
    is_numeric: bool

    def load(self) -> np.ndarray:
        limits.check_shape(self.shape)
        with parsing(f"a .{self.format} file"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if self.format == "mat":
                from scipy.io import loadmat

                return loadmat(self.path, variable_names=[self.name])[self.name]
            if self.format == "npy":
                with self.path.open("rb") as file:
                    return np.lib.format.read_array(file)
            with np.load(self.path) as archive:
                return archive[self.name]


def list_variables(path: Path, format: str) -> dict[str, Variable]:
    if format == "mat":
        return _mat_variables(path)
    if format == "npz":
        limits.check_archive(path, limits.MAX_UNPACKED_BYTES, "an .npz file")
    headers = {}
    with parsing(f"an .{format} file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if format == "npy":
            with path.open("rb") as file:
                headers["array"] = (*_header(file), path.stat().st_size)
        else:
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    with archive.open(member) as stream:
                        name = member.filename.removesuffix(".npy")
                        headers[name] = (*_header(stream), member.file_size)
    for name, (shape, dtype, size) in headers.items():
        if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size:
            raise ValueError(
                f"{name!r} announces the shape {shape}, but the file is too short for that. "
                "Save or copy it again."
            )
    return {
        name: (_Pickled if dtype.hasobject else Variable)(
            path, format, name, shape, dtype.kind in "biufc"
        )
        for name, (shape, dtype, _) in headers.items()
    }


class _Pickled(Variable):
    def load(self) -> np.ndarray:
        raise ValueError(
            f"{self.name!r} holds pickled Python objects, which could run code when read. "
            "Save it again after .astype(str) or .astype(float)."
        )


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    npy = np.lib.format
    first_version = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        file
    )
    return shape, dtype


def _mat_variables(path: Path) -> dict[str, Variable]:
    from scipy.io import whosmat

    check_mat_file(path)
    with parsing("a .mat file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        listed = whosmat(path)
    numeric = ("double", "single", "int", "uint", "logical", "sparse")
    return {
        name: Variable(path, "mat", name, tuple(map(int, shape)), held.startswith(numeric))
        for name, shape, held in listed
    }
