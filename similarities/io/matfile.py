"""Checks on a MATLAB file before SciPy reads it, which crashes on a damaged type code."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from similarities.io import limits
from similarities.io.options import parsing

# The codes of the level 5 format, as in scipy.io.matlab.
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _FLAT_CLASSES, _COMPLEX_FLAG = 5, range(4, 16), 0x800
_WHAT = "a .mat file"


def check_mat_file(path: Path) -> None:
    limits.check_unpacked(path.stat().st_size, limits.MAX_UNPACKED_BYTES)
    data = memoryview(path.read_bytes())
    if data[:10] == b"MATLAB 7.3":
        raise ValueError("MATLAB's version 7.3 files are not supported. Save it with '-v7'.")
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
    limits.check_unpacked(sum(sizes), limits.MAX_UNPACKED_BYTES)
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
