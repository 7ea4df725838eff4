"""The formats, in the order in which their signatures are tried."""

import re
from contextlib import nullcontext
from pathlib import Path

from similarities.errors import InputError, Option, Wording
from similarities.io import images
from similarities.io.formats import (
    arff,
    blast,
    clustal,
    fasta,
    libsvm,
    market,
    matlab,
    mega,
    npy,
    phylip,
    ts,
    xlsx,
)
from similarities.io.formats.base import Format
from similarities.io.options import check_choice
from similarities.io.source import EMPTY, SourceFile
from similarities.io.tables.delimited import read_grid

IMAGES = Format(
    "images",
    "an image or a folder",
    lambda source: (path := Path(source.path)).is_dir() or path.suffix.lower() in images.SUFFIXES,
    objects=lambda source: images.read(Path(source.path), source.color, source.max_side),
)
TEXT = Format("csv", "a table", bool, grid=lambda *how: nullcontext(read_grid(*how)))
BINARY = (IMAGES, xlsx.FORMAT, npy.NPY, npy.NPZ, matlab.FORMAT)
TEXTUAL = tuple(m.FORMAT for m in (market, mega, clustal, arff, ts, libsvm, blast, phylip, fasta))
BY_NAME = {format.name: format for format in (TEXT, *BINARY, *TEXTUAL)} | {"tsv": TEXT}
# These say how to read the cells of a text file or a sheet.
LAYOUTS = ("table", "pairs")
FORMATS = (*BY_NAME, *LAYOUTS)

# What is refused by name: by its first bytes, and by its first lines.
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook. Save it as plain .xlsx",
    b"PK\x03\x04": "a zip archive or an OpenDocument file. Unpack it, or save it as .xlsx",
    b"\x89HDF": "an HDF5 file. Save the matrix as .npz or CSV",
    b"%PDF": "a PDF file. Copy the table into a spreadsheet",
    b"$FL2": "an SPSS data file. Save it as CSV",
}
_OTHER_TEXTS = {
    r">.*\n[A-Za-z*-]+\s*(\n|$)": Wording("FASTA, for read_objects", "FASTA, for --measure"),
    r"(?i)(.*\n){0,5}\s*#nexus": "a NEXUS file. Export its distances in PHYLIP's format",
    r'"?Proximity Matrix(.*\n){1,5}\W*1: ?\w': "SPSS's proximity matrix, whose IDs start with case "
    "numbers. Delete the two title rows, and those numbers with their colons",
    r" +\S+ +(\S+).*\n\1 +\S+ *\n(\S.*\n)+ +\S": "a distance matrix as R prints it, in several "
    "blocks. Export it with write.csv(as.matrix(d), 'd.csv')",
}


def find_format(source: SourceFile, wanted: str) -> Format:
    """The format of a file that should hold a "matrix", "labels" or "objects"."""
    check_choice("format", source.format, FORMATS)
    if not Path(source.path).is_dir() and not source.start:
        raise InputError(EMPTY)
    format = BY_NAME.get(source.format or "") or _recognize(source, wanted)
    source.choices.update(stored=format.name, layout=format.name)
    if format.grid or getattr(format, wanted):
        return format
    remedy: tuple[object, ...] = {
        "matrix": ("Objects go ", Wording("to read_objects", "with --measure"), "."),
        "labels": ("Give a file of them", Wording("", " with --labels"), "."),
        "objects": ("Give a folder of images, a FASTA file or a table of series.",),
    }[wanted]
    raise InputError(f"this is {format.title}, which holds no {wanted}. ", *remedy)


def _recognize(source: SourceFile, wanted: str) -> Format:
    for format in BINARY:
        if format.signature(source):
            return format
    for start, what in _OTHER_FILES.items():
        if source.start.startswith(start):
            raise InputError(f"this is {what}.")
    if source.format in LAYOUTS:
        return TEXT
    for format in TEXTUAL:
        if (format.certain or getattr(format, wanted)) and format.signature(source):
            return format
    for pattern, other in _OTHER_TEXTS.items():
        if wanted == "matrix" and re.match(pattern, "\n".join(source.head)):
            remedy = ". If it is not, give ", Option("format", "table"), "."
            raise InputError("this is ", other, *remedy)
    return TEXT
