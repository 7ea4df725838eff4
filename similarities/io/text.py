"""Lines of a text file, and the grid of a delimited one."""

import csv
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from similarities.io import limits
from similarities.io.grid import TOP_ROWS, Grid, Row
from similarities.io.long_lines import Middle, with_middles
from similarities.io.numbers import NUMBER, Spelling
from similarities.io.options import Options, option

Lines = Iterator[tuple[int, str]]

# No line holds this separator, so that each line is one cell.
WHOLE_LINES = "\x1f"
_UNDECODED = re.compile("[\udc80-\udcff]")
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"|([^ \t]+)')
_NOT_DATA = ("```", "#q2:")


def read_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, without its end."""
    wrong = (
        f"is not {encoding} text. Save the file as UTF-8, or name its encoding, such as "
        f"{option('encoding', 'cp1252')} or 'utf-16'."
    )
    try:
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            most = limits.MAX_LINE_CHARACTERS
            for number, line in enumerate(iter(lambda: file.readline(most + 1), ""), 1):
                if len(line) > most:
                    raise ValueError(
                        f"line {number} is longer than the limit of {most:,} characters. "
                        "Put each row on a line of its own."
                    )
                undecoded = not line.isascii() and _UNDECODED.search(line)
                if undecoded or ("\0" in line and line.count("\0") * 3 > len(line)):
                    raise ValueError(f"line {number} {wrong}")
                yield number, line.removeprefix("\ufeff").removesuffix("\n")
    except UnicodeError:
        raise ValueError(f"it {wrong}") from None
    except LookupError:
        raise ValueError(
            f"{encoding!r} is not a text encoding. Give {option('encoding')} one such as 'cp1252'."
        ) from None


def first_lines(path: Path, encoding: str, count: int) -> list[str]:
    """The first lines that are not blank."""
    lines = (line for _, line in read_lines(path, encoding) if line.strip())
    with closing(lines):
        return list(islice(lines, count))


def read_grid(path: Path, options: Options, *, spaces: bool = True) -> Grid:
    """Split a file into cells. Without ``spaces``, a space is never taken for the separator."""
    lines: Lines = read_lines(path, options.encoding)
    head: list[tuple[int, str]] = []
    characters = 0
    while len(head) < 2000 and characters < 2**20 and (entry := next(lines, None)):
        head.append(entry)
        characters += len(entry[1]) + 1
    separator = options.separator
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\W*', head[0][1])):
        separator = separator or declared[1]
        head.pop(0)
    sample = [line for _, line in head if line.strip() and not line.startswith(_NOT_DATA)]
    separator = separator or _find_separator([line[:2000] for line in sample[:200]], spaces)
    cells = [cell for line in sample for cell in split(line, separator)]
    expected = len(cells) * path.stat().st_size // max(characters, 1)
    limits.check_values(expected, "a table of this size")
    # Files with semicolons come from countries where 1.234 may be over a thousand.
    usual = None if separator == ";" else "."
    spelling = Spelling.of(cells[:: len(cells) // 20_000 + 1], options.decimal, usual)
    grid = Grid.of(_rows(chain(head, lines), separator, spelling))
    grid.bare_na_is_missing = not _QUOTED.sub("", sample[0]).strip(separator) and not any(
        '"NA"' in line for line in sample
    )
    return grid


def _find_separator(sample: list[str], spaces: bool) -> str:
    bare = [_QUOTED.sub("q", line) for line in sample]
    counts = {mark: sum(mark in line for line in bare) for mark in "\t;|,"}
    most = max(counts.values())
    if not most:
        return " " if spaces else WHOLE_LINES
    # The comma comes last, because it also occurs in numbers and names.
    best = next(mark for mark, count in counts.items() if count > 0.6 * most)
    rare = most * 2 < len(bare)
    if not spaces:
        return WHOLE_LINES if rare and best not in bare[-1] + bare[0] else best

    def numbers(mark: str) -> int:
        read = Spelling().read
        return sum(read(cell)[0] >= NUMBER for line in sample for cell in split(line, mark)[:50])

    only_in_numbers = best == "," and not any(re.search(r"\D,|,\D", line) for line in bare)
    return " " if (rare or only_in_numbers) and numbers(" ") > numbers(best) else best


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [bare or quoted.replace('""', '"') for quoted, bare in _SPACED_CELL.findall(line)]
    if '"' not in line or len(line) > csv.field_size_limit() > line.count(separator) * 1000:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _rows(lines: Lines, separator: str, spelling: Spelling) -> Iterator[Row]:
    filled, parsed = 0, with_middles(lines, separator, spelling.decimal)
    following = ((number, line) for number, line, _ in parsed)
    for number, line, middle in parsed:
        if line.startswith(_NOT_DATA):
            continue
        if middle is not None:
            row = _long_row(number, middle, separator, spelling)
            row = row._replace(cells=split(line, separator)) if filled < TOP_ROWS else row
        elif '"' in line and separator != " ":
            row = Row.of(number, _record(number, line, following, separator), spelling)
        else:
            row = Row.of(number, split(line, separator), spelling)
        filled += any(row.types)
        yield row


def _long_row(number: int, middle: Middle, separator: str, spelling: Spelling) -> Row:
    first, last = split(middle.left, separator), split(middle.right, separator)
    before, after = Row.of(number, first, spelling), Row.of(number, last, spelling)
    return Row(
        number,
        before.types + middle.types.tobytes() + after.types,
        before.values + middle.values.tobytes() + after.values,
        dict(enumerate(first)) | dict(enumerate(last, len(first) + len(middle.values))),
    )


def _record(number: int, line: str, lines: Lines, separator: str) -> list[str]:
    """Split a line with quotes, taking further lines while a quote is open."""
    unclosed = ValueError(f"line {number} opens a quote that is never closed. Close or remove it.")

    def source() -> Iterator[str]:
        yield line + "\n"
        yield from (following + "\n" for _, following in lines)
        raise unclosed

    try:
        return next(csv.reader(source(), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise unclosed from None
