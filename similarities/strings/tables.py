"""Substitution tables: the built-in one, and the checking of a user's."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from similarities.errors import InputError

# Henikoff and Henikoff (1992), in half bits; the lower triangle, with the ambiguity codes.
BLOSUM62 = """\
A  4
R -1  5
N -2  0  6
D -2 -2  1  6
C  0 -3 -3 -3  9
Q -1  1  0  0 -3  5
E -1  0  0  2 -4  2  5
G  0 -2  0 -1 -3 -2 -2  6
H -2  0  1 -1 -3  0  0 -2  8
I -1 -3 -3 -3 -1 -3 -3 -4 -3  4
L -1 -2 -3 -4 -1 -2 -3 -4 -3  2  4
K -1  2  0 -1 -3  1  1 -2 -1 -3 -2  5
M -1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5
F -2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6
P -1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7
S  1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4
T  0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5
W -3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11
Y -2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7
V  0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4
B -2 -1  3  4 -3  0  1 -1  0 -3 -4  0 -3 -3 -2  0 -1 -4 -3 -3  4
Z -1  0  0  1 -3  3  4 -2  0 -3 -3  1 -1 -3 -1  0 -1 -3 -2 -2  1  4
X  0 -1 -1 -1 -2 -1 -1 -1 -1 -1 -1 -1 -1 -1 -2  0  0 -2 -1 -1 -1 -1 -1
* -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4  1
"""


def read_table(table: Any) -> tuple[str, np.ndarray]:
    """Return the alphabet, and the symmetric matrix of scores in its order."""
    if isinstance(table, str) and table.lower() == "blosum62":
        rows = [line.split() for line in BLOSUM62.splitlines()]
        table = {row[0]: {rows[j][0]: int(x) for j, x in enumerate(row[1:])} for row in rows}
    if not (
        isinstance(table, dict) and table and all(isinstance(r, Mapping) for r in table.values())
    ):
        raise InputError(
            'table must be "blosum62" or a dict of dicts, as in {"A": {"A": 2, "C": -1}, …}, '
            f"not {table!r:.40}. A DataFrame gives one with to_dict()."
        )
    symbols = list(dict.fromkeys([*table, *(b for row in table.values() for b in row)]))
    for symbol in symbols:
        if not isinstance(symbol, str) or len(symbol) != 1:
            raise InputError(f"The table's symbols must be single characters, not {symbol!r}.")
    scores = np.empty((len(symbols), len(symbols)))
    for i, a in enumerate(symbols):
        for j, b in enumerate(symbols[: i + 1]):
            given = (table.get(a, {}).get(b), table.get(b, {}).get(a))
            found = {float(x) for x in given if isinstance(x, Real) and math.isfinite(x)}
            if len(found) != 1:
                problem = "two different scores" if found else "no score"
                raise InputError(f"The table has {problem} for {a!r} with {b!r}. Give it one.")
            scores[i, j] = scores[j, i] = found.pop()
    return "".join(symbols), scores
