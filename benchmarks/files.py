"""Time read_matrix against pandas.

Sections: ``rounded`` (six decimals) and ``exact`` (every digit of a float64) read a 5,000 × 5,000
table. ``hits`` reads 10 million simulated BLAST hits among 200,000 objects into a sparse matrix.
"""

import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from common import timed
from scipy import sparse

from similarities import read_matrix

N = 5000


def compare(section, path):
    # Parsing costs the same for repeated rows, and writing them is much quicker.
    rows = np.random.default_rng(0).random((50, N))
    rows = rows.round(6) if section == "rounded" else rows
    lines = [",".join(map(repr, row.tolist())) for row in rows]
    with path.open("w") as file:
        file.write("id," + ",".join(f"o{j}" for j in range(N)) + "\n")
        file.writelines(f"o{i},{lines[i % 50]}\n" for i in range(N))
    readers = {
        "read_matrix": lambda: read_matrix(path).values,
        "read_csv": lambda: pd.read_csv(path, index_col=0).to_numpy(),
    }
    ours = None
    for name, reader in readers.items():
        seconds, values = timed(reader, repeats=2)
        ours = ours or seconds
        wrong = (values.reshape(-1, 50, N) != rows).mean()
        print(
            f"{section:8}{name:22}{seconds:6.1f} s  ours/this {ours / seconds:.2f}  "
            f"inexact cells {wrong:.0%}",
            flush=True,
        )


def hits_by_pandas(path):
    hits = pd.read_csv(path, sep="\t", header=None, usecols=[0, 1, 11])
    codes, ids = pd.factorize(pd.concat([hits[0], hits[1]]))
    best = hits[11].groupby([*codes.reshape(2, -1)]).max()
    cells = [best.index.get_level_values(level) for level in (0, 1)]
    return sparse.csr_array((best.to_numpy(), cells), (len(ids), len(ids)))


def compare_hits(path, n=200_000, each=50):
    rng = np.random.default_rng(0)
    middle = "61.500\t90\t30\t1\t1\t90\t4\t93\t1.5e-20"
    with path.open("w") as file:
        for query in range(n):
            hits = rng.integers([0, 20], [n, 500], (each, 2)).tolist()
            file.writelines(f"seq{query}\tseq{other}\t{middle}\t{bits}\n" for other, bits in hits)
    ours = None
    readers = {"read_matrix": lambda path: read_matrix(path).values, "pandas": hits_by_pandas}
    for name, reader in readers.items():
        seconds, values = timed(lambda reader=reader: reader(path), repeats=1)
        ours = ours or seconds
        tracemalloc.start()
        reader(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{'hits':8}{name:22}{seconds:6.1f} s  ours/this {ours / seconds:.2f}  "
            f"peak {peak / 2**20:.0f} MiB  pairs {values.nnz:,}  sum {values.sum():,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for section in sys.argv[1:] or ["rounded", "exact", "hits"]:
            path = Path(folder) / "matrix.csv"
            compare_hits(path) if section == "hits" else compare(section, path)
