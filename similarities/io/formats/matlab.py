"""MATLAB's .mat files up to version 7, through SciPy."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from similarities.errors import InputError
from similarities.io import limits
from similarities.io.formats.arrays import Variable, Variables, array_format, to_variables
from similarities.io.options import parsing
from similarities.io.source import SourceFile
from similarities.matrix import ProximityMatrix

# The codes of the level 5 format, as in scipy.io.matlab.
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _FLAT_CLASSES, _COMPLEX_FLAG = 5, range(4, 16), 0x800
_WHAT = "a .mat file"


def signature(source: SourceFile) -> bool:
    # Version 4 has no mark of its own, and some programs call their text matrices .mat.
    version_4 = 0 in source.start[:4] and str(source.path).lower().endswith(".mat")
    return version_4 or (source.start.startswith(b"MATLAB") and 0 in source.start)


def list_variables(source: SourceFile) -> Variables:
    from scipy.io import matlab

    def load(name: str, shape: tuple[int, ...], held: str) -> Any:
        limits.check_shape(() if held == "sparse" else shape)
        with parsing(_WHAT), warnings.catch_warnings(action="ignore"):
            return matlab.loadmat(str(path), variable_names=[name])[name]

    _check_file(path := Path(source.path))
    with parsing(_WHAT), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        # whosmat fails on MATLAB's objects, which have no name here, so those are left out.
        parts = [("all", file)] if 0 in source.start[:4] else matlab.varmats_from_mat(file)
        listed = [
            v for name, part in parts if name not in ("", "None") for v in matlab.whosmat(part)
        ]
    if any(name == "None" for name, _ in parts):
        source.note("MATLAB's strings and tables were left out; save text with cellstr().")
    numeric = ("double", "single", "int", "uint", "logical", "sparse")
    return {
        name: Variable(name, shape, held.startswith(numeric), partial(load, name, shape, held))
        for name, shape, held in listed
    }


def _check_file(path: Path) -> None:
    """Check sizes and type codes first, since SciPy crashes on a damaged code."""
    limits.check_unpacked(path.stat().st_size)
    data = memoryview(path.read_bytes())
    if data[:10] == b"MATLAB 7.3":
        raise InputError("MATLAB's version 7.3 files are not supported. Save it with '-v7'.")
    if 0 in data[:4]:  # version 4, which has no compression and no type codes
        return
    tag = struct.Struct("<II" if data[126:128] == b"IM" else ">II")
    with parsing(_WHAT):
        variables = list(_elements(data[128:], tag))
        sizes = [
            tag.size + tag.unpack(zlib.decompressobj().decompress(body[:4096], tag.size))[1]
            if held == _COMPRESSED
            else len(body)
            for held, body in variables
        ]
    limits.check_unpacked(sum(sizes))
    with parsing(_WHAT):
        for (held, body), size in zip(variables, sizes, strict=True):
            if held == _COMPRESSED:
                body = memoryview(zlib.decompressobj().decompress(body, size))[tag.size :]
            _check_array(body, tag)


def _elements(data: memoryview, tag: struct.Struct) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        held, size = tag.unpack_from(data, at)
        if held >> 16:  # up to four bytes share the tag's own eight
            yield held & 0xFFFF, data[at + 4 : at + 8]
            at += tag.size
            continue
        at += tag.size
        if at + size > len(data):
            raise ValueError("a part is cut short")
        yield held, data[at : at + size]
        at += size if held == _COMPRESSED else size + -size % 8


def _check_array(body: memoryview, tag: struct.Struct) -> None:
    parts = list(_elements(body, tag))
    if not parts:
        return
    flags, _ = tag.unpack(parts[0][1])
    flat = flags & 0xFF in _FLAT_CLASSES
    # Flags, shape, name and values; two more for a sparse array and one for a complex one.
    if flat and len(parts) != 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX_FLAG):
        raise ValueError("an array lacks a part")
    for held, part in parts:
        if held == _MATRIX and not flat:
            _check_array(part, tag)
        elif held not in _DATA_TYPES:
            raise ValueError(f"unknown type code {held}")


def write(file: BinaryIO, matrix: ProximityMatrix, labels: list[str] | None) -> None:
    from scipy.io import matlab

    try:
        # Object arrays become MATLAB's cell arrays, whose strings need no padding.
        matlab.savemat(file, to_variables(matrix, labels, object), oned_as="column")
    except matlab.MatWriteError:
        raise InputError("a .mat file holds at most 4 GiB. Write an .npz file.") from None


FORMAT = array_format("mat", signature, list_variables)
