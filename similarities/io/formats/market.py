"""Matrix Market files, through SciPy."""

import io
import re

from similarities.errors import InputError
from similarities.io import limits
from similarities.io.formats.arrays import as_matrix
from similarities.io.formats.base import Format
from similarities.io.options import parsing
from similarities.io.source import SourceFile
from similarities.matrix import ProximityMatrix

_VALUE = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf\w*)"


def signature(source: SourceFile) -> bool:
    return any("%matrixmarket" in line[:20].lower() for line in source.head[:5])


def read(source: SourceFile) -> ProximityMatrix:
    from scipy.io import mminfo, mmread

    text = "".join(source.blocks()).rstrip() + "\n"
    with parsing("a Matrix Market file"):
        rows, columns, entries, layout, field, _ = mminfo(io.BytesIO(data := text.encode()))
        limits.check_objects(max(rows, columns))
        limits.check_values(entries, "the matrix")
        # SciPy ignores what follows a number, and would read "0,5" as 0.
        value = {"integer": r"[+-]?\d+", "pattern": ""}.get(field, _VALUE)
        entry = r"\d+[ \t]+\d+\b[ \t]*" * (layout == "coordinate") + value
        sizes = re.search(r"(?m)^[ \t]*\d.*\n", text)
        other = re.compile(rf"(?im)^(?![ \t]*(?:{entry})?[ \t]*$)")
        if wrong := other.search(text, sizes.end() if sizes else 0):
            line = text.count("\n", 0, wrong.start()) + 1
            raise InputError(f"line {line} is not an entry of a real matrix. Correct it.")
        values = mmread(io.BytesIO(data))
    return as_matrix(values, source)


FORMAT = Format("mtx", "a Matrix Market file", signature, read)
