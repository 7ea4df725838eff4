"""PHYLIP distance matrices: a count, then each name with its row, which may wrap."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from similarities.io import limits
from similarities.io.names import tidy
from similarities.io.options import option
from similarities.io.text import read_lines
from similarities.io.triangles import mirrored
from similarities.matrix import ProximityMatrix

# The columns that row i of n holds.
_SHAPES = {
    "square": lambda i, n: range(n),
    "lower triangle": lambda i, n: range(i),
    "lower triangle with diagonal": lambda i, n: range(i + 1),
    "upper triangle": lambda i, n: range(i + 1, n),
    "upper triangle with diagonal": lambda i, n: range(i, n),
}
_STRICT_WIDTH = 10


class _Misfit(Exception):
    """The lines do not fit one shape and style of names; the arguments are a line and why."""


def read(path: Path, encoding: str) -> ProximityMatrix:
    """Try each shape with each style of names, since the file declares neither."""
    number, first = next(_filled_lines(path, encoding), (1, ""))
    if not first.strip().isdecimal() or not int(first):
        raise ValueError(
            f"line {number} should hold the number of objects, as PHYLIP files do. "
            f"Add it, or name another {option('format')}."
        )
    n = int(first)
    limits.check_shape((n, n))
    if n * (n - 1) > path.stat().st_size:
        raise ValueError(
            f"line {number} announces {n:,} objects, but the file is too short for them. "
            f"Copy it again, or give {option('format', 'table')} if it is not PHYLIP."
        )
    misfits = []
    for style in ("relaxed", "strict", "spaced"):
        for shape in _SHAPES:
            try:
                names, rows = _read_as(path, encoding, n, shape, style)
            except _Misfit as misfit:
                misfits.append(misfit.args)
                continue
            values = np.full((n, n), np.nan)
            np.fill_diagonal(values, 0)
            for i, row in enumerate(rows):
                span = _SHAPES[shape](i, n)
                values[i, span.start : span.stop] = row
            return mirrored(ProximityMatrix(values, names, names, kind="dissimilarity"))
    line, why = max(misfits, key=lambda misfit: misfit[0])
    raise ValueError(
        f"line {line} does not fit a PHYLIP matrix of {n} objects: {why}. Correct the line or "
        f"the count, or give {option('format', 'table')} if the file is not PHYLIP."
    )


def _filled_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in read_lines(path, encoding) if line.strip())


def _read_as(
    path: Path, encoding: str, n: int, shape: str, style: str
) -> tuple[list[str], list[np.ndarray]]:
    lines = _filled_lines(path, encoding)
    number, _ = next(lines)
    names, rows = [], []
    for i in range(n):
        count = len(_SHAPES[shape](i, n))
        number, line = next(lines, (number, ""))
        if not line:
            raise _Misfit(number, f"the file ends after {i} rows")
        name, cells = _split_name(line, style, count)
        parts = [_numbers(cells, number)]
        while (found := sum(map(len, parts))) < count:
            following, line = next(lines, (number, ""))
            try:
                parts.append(_numbers(line.split() or ["end"], following))
            except _Misfit:
                break
        if found != count:
            raise _Misfit(number, f"{name!r} has {found} values where a {shape} has {count}")
        if not name:
            raise _Misfit(number, "the row has no name")
        names.append(name)
        rows.append(np.concatenate(parts))
    if extra := next(lines, None):
        raise _Misfit(extra[0], "it comes after the last row")
    return names, rows


def _split_name(line: str, style: str, count: int) -> tuple[str, list[str]]:
    """A name is one word (relaxed), ten characters (strict) or all before the values (spaced)."""
    if style == "strict":
        return tidy(line[:_STRICT_WIDTH]), line[_STRICT_WIDTH:].split()
    words = line.split()
    length = 1
    if style == "spaced":
        # Only words join the name, so that a row with a value too many is still refused.
        while length < len(words) - count and any(map(str.isalpha, words[length])):
            length += 1
    return tidy(" ".join(words[:length])), words[length:]


def _numbers(cells: list[str], line: int) -> np.ndarray:
    try:
        values = np.array(["nan" if cell in ("NA", "?") else cell for cell in cells], dtype=float)
    except ValueError as error:
        raise _Misfit(line, str(error)) from None
    if np.isinf(values).any():
        raise _Misfit(line, "a value is infinite")
    return values


def write(file: TextIO, values: np.ndarray, ids: list[str]) -> None:
    """Write a square matrix that strict programs read too, if no name is over ten characters."""
    if any(len(name.split()) > 1 for name in ids) and (
        max(map(len, ids)) > _STRICT_WIDTH or not all(map(str.isprintable, ids))
    ):
        raise ValueError(
            "PHYLIP allows spaces in IDs only if none is longer than ten characters. "
            "Rename the objects, or write a CSV file."
        )
    file.write(f"{len(ids):5}\n")
    for name, row in zip(ids, values, strict=True):
        file.write(f"{name:{_STRICT_WIDTH}} {' '.join(map(repr, row.tolist()))}\n")
