"""Simulate protein families, and search them as BLAST would: python simulate_hits.py FOLDER

It writes train.fasta, new.fasta, their hits in train.m8 and new.m8, and the families in labels.csv
and new-labels.csv. Nothing here is real, and the last new sequence belongs to no family.
"""

import sys
from pathlib import Path

import numpy as np

from similarities import LocalAlignment, pairwise

AMINO_ACIDS = list("ACDEFGHIKLMNPQRSTVWY")
FAMILIES, TRAINING, NEW, LENGTH = "ABCDE", 16, 8, 100
MUTATED, LARGEST_EVALUE = 0.62, 0.05
# Karlin and Altschul's λ and K for BLOSUM62, with BLAST's default price of gaps.
LAMBDA, K = 0.267, 0.041


def family(size, rng):
    """Each member is a mutated copy of an earlier one, so that some relatives share no hit."""
    members = [rng.choice(AMINO_ACIDS, LENGTH)]
    while len(members) < size:
        parent = members[rng.integers(len(members))]
        mutated = rng.random(LENGTH) < rng.uniform(0.2, MUTATED)
        members.append(np.where(mutated, rng.choice(AMINO_ACIDS, LENGTH), parent))
    return ["".join(member) for member in rng.permutation(members)]


def hits(queries, subjects):
    """Lines of -outfmt 6. The columns before the E-value compare place by place."""
    measure = LocalAlignment("blosum62", gap_open=12)
    scores = pairwise(measure, list(queries.values()), list(subjects.values()))
    bit_scores = (LAMBDA * scores - np.log(K)) / np.log(2)
    for (query, a), row in zip(queries.items(), bit_scores, strict=True):
        for (subject, b), bits in zip(subjects.items(), row, strict=True):
            evalue = LENGTH * LENGTH * len(subjects) * 2**-bits
            if evalue <= LARGEST_EVALUE:
                same = sum(map(str.__eq__, a, b))
                spans = [LENGTH, LENGTH - same, 0, 1, LENGTH, 1, LENGTH]
                cells = [query, subject, f"{100 * same / LENGTH:.1f}", *spans]
                yield "\t".join(map(str, [*cells, f"{evalue:.2e}", f"{bits:.1f}"]))


def main(folder):
    rng = np.random.default_rng(0)
    training, new, labels = {}, {}, {}
    for label in FAMILIES:
        for number, sequence in enumerate(family(TRAINING + NEW, rng)):
            name = f"seq{len(labels):03}"
            (training if number < TRAINING else new)[name], labels[name] = sequence, label
    new["orphan"], labels["orphan"] = family(1, rng)[0], "none"

    files = {}
    for part, table, sequences in ("train", "labels", training), ("new", "new-labels", new):
        files[f"{part}.fasta"] = [f">{name}\n{letters}" for name, letters in sequences.items()]
        files[f"{part}.m8"] = hits(sequences, training)
        files[f"{table}.csv"] = ["id,family", *(f"{name},{labels[name]}" for name in sequences)]
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
