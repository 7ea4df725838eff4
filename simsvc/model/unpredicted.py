"""Noticing that a model gives some class to nobody."""

import numpy as np

from similarities.matrix import some
from simsvc.errors import Option, Wording, warn
from simsvc.model.model import Model
from simsvc.model.sample import held_rows
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.kind import SIMILARITY

# A smaller class may be missed by chance.
FEWEST = 10
MOST_CLASSES, MOST_MEMBERS = 4, 40


def warn_of_unpredicted(model: Model, training: TrainingSet) -> None:
    """Warn if no member of a small class would get it, were that member a new object.

    Only a class that consists of support vectors can fail so, and that costs nothing to see.
    """
    codes, held = training.codes, training.proximities
    sizes = np.bincount(codes)
    supports = np.bincount(codes[model.support], minlength=len(sizes))
    suspects = np.flatnonzero((supports == sizes) & (sizes >= FEWEST) & (sizes < 0.7 * sizes.max()))
    if not suspects.size or not held.blocks or held.cleaning.in_fold:
        return
    suspects = suspects[np.argsort(sizes[suspects], kind="stable")[:MOST_CLASSES]]
    shuffled = np.random.default_rng(0).permutation(len(codes))
    rows = np.concatenate([shuffled[codes[shuffled] == c][:MOST_MEMBERS] for c in suspects])
    blocks = {k: held_rows(held, k, rows, model.required).dense() for k in model.channels}
    own = rows[:, None] == model.required
    for k, block in blocks.items():
        # A new object meets no copy of itself, so its own column gets its nearest other value.
        sign = 1 if model.channels[k].kind == SIMILARITY else -1
        for values in filter(lambda part: part is not None, block[:2]):
            nearest = sign * np.where(own, -np.inf, sign * values).max(axis=1, keepdims=True)
            np.copyto(values, nearest, where=own)
    given = model.labels(model.combine(model.decide(blocks))).tolist()
    if never := [label for label in model.scheme.classes[suspects].tolist() if label not in given]:
        warn(
            f"The class {some(never)} is never predicted, not even for objects like its own: "
            "larger classes outweigh it. Use ",
            Option("class_weight", "balanced"),
            " or a larger ",
            Option("C"),
            Wording(", or let SimilaritySVCCV choose.", ", or leave out --no-search."),
        )
