"""Telling what kind of file a path is, and opening it as a grid."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from similarities.io import text
from similarities.io.grid import Grid
from similarities.io.options import FORMATS, Options, about, check_choice, option

ARRAY_FORMATS = ("npy", "npz", "mat")
_BY_SUFFIX = {".xlsx": "xlsx", ".xlsm": "xlsx", ".npy": "npy", ".npz": "npz", ".mat": "mat"}
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook. Save it as plain .xlsx",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x89HDF": "an HDF5 file. Save the matrix as .npz or CSV",
    b"%PDF": "a PDF file. Copy the table into a spreadsheet",
}


def find_format(path: Path, options: Options) -> str:
    """One of FORMATS that says how the file is stored, with "csv" for any delimited text."""
    check_choice("format", options.format, FORMATS)
    check_file(path)
    if options.format not in (None, "table", "pairs"):
        return "csv" if options.format == "tsv" else str(options.format)
    with path.open("rb") as file:
        start = file.read(128)
    by_suffix = _BY_SUFFIX.get(path.suffix.lower())
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise ValueError(f"this is {what}.")
    if start.startswith(b"PK\x03\x04") and not by_suffix:
        raise ValueError(
            "this is a zip archive or an OpenDocument file. Unpack it, save it as .xlsx, or "
            f"name its {option('format')}."
        )
    # Some programs call their text matrices .mat.
    if by_suffix and (by_suffix != "mat" or b"\0" in start):
        return by_suffix
    if options.format:
        return "csv"
    first, second = [*text.first_lines(path, options.encoding, 2), "", ""][:2]
    if re.match(r"\s*(\S+\s+)?0:\S+\s+\d+:", first):
        return "libsvm"
    if re.fullmatch(r"\s*\d+\s*", first) and re.search(r"[^\d\s.eE+-]|\S\s+\S|^\d+\s*$", second):
        return "phylip"
    return "csv"


def check_file(path: Path) -> None:
    if not path.exists():
        raise ValueError("there is no such file. Check the path.")
    if not path.is_file():
        raise ValueError("this is a folder, a pipe or a device. Give the path of a regular file.")
    if not path.stat().st_size:
        raise ValueError("it is empty. Check that the data was saved.")


@contextmanager
def open_grid(path: Path, format: str, options: Options, *, labels: bool = False) -> Iterator[Grid]:
    """Yield the cells of a text table or a sheet; refusals inside then name the sheet."""
    if format != "xlsx":
        yield text.read_grid(path, options, spaces=not labels)
        return
    from similarities.io import workbooks

    title, rows = workbooks.read_sheet(path, options, labels=labels)
    with about(f"sheet {title!r}"):
        yield workbooks.grid_from_rows(rows, options)
