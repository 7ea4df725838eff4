"""Sequences in FASTA files."""

import re
from pathlib import Path

from similarities.errors import InputError
from similarities.io import limits
from similarities.io.formats.base import Format, Objects
from similarities.io.names import tidy
from similarities.io.source import SourceFile

SUFFIXES = (".fasta", ".fa", ".fas", ".fna", ".faa")
_NOT_A_SYMBOL = re.compile(r"[^A-Za-z0-9*.?=_-]")


def signature(source: SourceFile) -> bool:
    titled = any(line.lstrip().startswith(">") for line in source.head[:30])
    return titled or Path(source.path).suffix.lower() in SUFFIXES


def read(source: SourceFile) -> Objects:
    """Return the sequences in capitals, and the first word of each title as its ID."""
    limits.check_unpacked(Path(source.path).stat().st_size)
    starts: dict[str, int] = {}
    pieces: list[list[str]] = []
    for number, raw in source.lines():
        line = tidy(raw)
        if not line or line.startswith((";", "#", "```")):
            continue
        if line.startswith(">"):
            name = "".join(line[1:].split()[:1])
            if not name:
                raise InputError(f"line {number} has no ID after '>'. Add one.")
            if starts.setdefault(name, number) != number:
                raise InputError(
                    f"lines {starts[name]} and {number} both have the ID {name!r}, which ends at "
                    "the first space. Give each sequence its own."
                )
            limits.check_objects(len(starts))
            pieces.append([])
        elif not pieces:
            raise InputError(f"line {number} comes before the first '>ID' line. Add one above it.")
        elif wrong := _NOT_A_SYMBOL.search(symbols := "".join(line.split())):
            raise InputError(f"line {number} has {wrong[0]!r} inside a sequence. Remove it.")
        else:
            pieces[-1].append(symbols.upper())
    if not pieces:
        raise InputError("it holds no sequences. Check that the data was saved.")
    for (name, number), parts in zip(starts.items(), pieces, strict=True):
        if not parts:
            raise InputError(
                f"{name!r} on line {number} has no sequence. Add it or delete the line."
            )
    return ["".join(parts) for parts in pieces], list(starts), []


FORMAT = Format("fasta", "a FASTA file", signature, objects=read, certain=False)
