"""Limits on what a file may ask us to allocate."""

import math
import zipfile
from collections.abc import Sequence

from similarities.errors import InputError
from similarities.io.options import FilePath, parsing

MAX_OBJECTS = 1_000_000
MAX_VALUES = 1_000_000_000
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_LINE_CHARACTERS = 64 * 2**20


def check_objects(count: int) -> None:
    if count > MAX_OBJECTS:
        raise InputError(
            f"{count:,} objects are more than the limit of {MAX_OBJECTS:,}. Split the file."
        )


def check_values(count: int, what: str) -> None:
    if count > MAX_VALUES:
        raise InputError(
            f"{what} would take {count:,} values, and the limit is {MAX_VALUES:,}. "
            "Use fewer objects, or only the columns of some landmarks."
        )


def check_shape(shape: Sequence[int]) -> None:
    check_values(math.prod(shape), "an array of " + " × ".join(f"{n:,}" for n in shape))
    if len(shape) > 1:
        check_objects(max(shape))


def check_unpacked(size: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"it unpacks to {size:,} bytes, and the limit is {limit:,}. "
            "Save only the part that you need."
        )


def check_archive(path: FilePath, limit: int, what: str) -> None:
    """Check the sizes that a zip file declares; zipfile never unpacks more than those."""
    with parsing(what), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_unpacked(size, limit)
