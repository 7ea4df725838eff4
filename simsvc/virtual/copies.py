"""Making copies of training objects, and the training set that holds them."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from similarities.engine import Blocks, diagonal
from similarities.matrix import Ids
from similarities.objects import object_array
from similarities.runtime.parallel import map_threads
from simsvc.errors import InputError
from simsvc.invariances.images import Rotation, Scale, Shear, Shift, as_type
from simsvc.model.recipe import Settings
from simsvc.model.training_set import TrainingSet, allows_gaps
from simsvc.proximities.cleaning import Block

Transforms = Mapping[str, Callable[[Any], Any]]
# Joins the names of the transforms that made a copy of a copy.
THEN = " then "
# Measures read the value of white from these types, so copies must keep them.
PIXEL_TYPES = (np.uint8, np.uint16)
# These take a whole array of images in one call.
MOTIONS = (Shift, Rotation, Scale, Shear)


def make_copies(
    objects: np.ndarray,
    sources: Sequence[int] | np.ndarray,
    names: Sequence[str],
    transforms: Transforms,
    describe: Callable[[int], str] = "object {}".format,
) -> np.ndarray:
    """Apply the transform ``names[i]`` to ``objects[sources[i]]``, for every i."""
    stacked = objects.ndim > 1 and len(sources) > len(transforms)
    if stacked and all(type(transform) in MOTIONS for transform in transforms.values()):
        together, listed = objects[sources], np.array(names)
        for name in set(names):
            motion: Any = transforms[name]
            together[listed == name] = motion._on_stack(together[listed == name])
        return together
    copies = []
    for source, name in zip(sources, names, strict=True):
        try:
            # A function may work in place, and must not spoil the user's object.
            made = transforms[name](copy.deepcopy(objects[source]))
            copies.append(_like(made, objects[source], stacked=objects.ndim > 1))
        except Exception as error:
            cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            raise InputError(
                f"The transform {name} failed on {describe(source)}. {cause}"
            ) from error
    if objects.ndim > 1 and all(made.shape == objects.shape[1:] for made in copies):
        return np.stack(copies) if copies else objects[:0]
    return object_array(copies)


def enlarge(
    training: TrainingSet, kept: np.ndarray, sources: np.ndarray, copies: np.ndarray
) -> tuple[TrainingSet, dict[int, Block]]:
    """The ``kept`` objects and then the copies, without proximities; and those of the former."""
    part, _ = training.subset(kept)
    assert part.objects is not None
    objects = _join(part.objects, copies)
    origins = np.concatenate([kept, sources])
    enlarged = replace(
        part,
        blocks={},
        classes=training.classes,
        codes=training.codes[origins],
        weights=None if training.weights is None else training.weights[origins],
        ids=_ids(training, origins, len(kept), objects),
        objects=objects,
    )
    return enlarged, part.blocks


def complete(training: TrainingSet, known: Mapping[int, Block], settings: Settings) -> TrainingSet:
    """Evaluate the pairs that involve a copy. ``known`` is empty after training on demand."""
    objects, blocks = training.objects, {}
    assert objects is not None
    for k, measure in training.measures.items():
        gaps = allows_gaps(measure, settings.missing == "complete")
        if training.landmarks is None:
            pairs = Blocks(measure, objects, None, settings.n_jobs, gaps, progress=True)
            blocks[k] = _grow_square(known[k], pairs) if known else Block(pairs())
        else:
            copies, columns = objects[len(known[k].forward) :], objects[training.landmarks]
            pairs = Blocks(measure, copies, columns, settings.n_jobs, gaps, progress=True)
            blocks[k] = _add_rows(known[k], pairs, copies)
    return replace(training, blocks=blocks)


def _grow_square(known: Block, pairs: Blocks) -> Block:
    old, new = np.s_[: len(known.forward)], np.s_[len(known.forward) :]
    values = np.empty(pairs.shape, known.forward.dtype)
    values[old, old] = known.forward

    def mirror(start: int) -> None:
        strip = slice(start, min(start + 256, len(known.forward)))
        values[new, strip] = values[strip, new].T

    if len(known.forward) < len(values):
        pairs(old, new, out=values[old, new])
        pairs(new, new, out=values[new, new])
        if pairs.measure.symmetric:
            map_threads(mirror, range(0, len(known.forward), 256), pairs.n_jobs)
        else:
            pairs(new, old, out=values[new, old])
    return Block(values)


def _add_rows(known: Block, pairs: Blocks, copies: np.ndarray) -> Block:
    forward, reverse, own = known
    if not len(copies):
        return known
    if not pairs.measure.symmetric:
        before = forward if reverse is None else reverse  # None where the directions agreed
        reverse = np.concatenate([before, pairs.reverse()], dtype=forward.dtype)
    if own is not None:
        own = np.concatenate([own, diagonal(pairs.measure, copies, pairs.n_jobs)], dtype=own.dtype)
    return Block(np.concatenate([forward, pairs()], dtype=forward.dtype), reverse, own)


def _like(made: Any, original: Any, *, stacked: bool) -> Any:
    """The copy in the form of its original, so that a measure treats both alike."""
    if made is None:
        raise InputError("It returned None. Return the changed object.")
    if not (stacked or isinstance(original, np.ndarray)):
        return made
    made = np.asarray(made)
    if made.dtype.kind not in "buif" or original.dtype.kind not in "buif" or not made.size:
        return made
    if (
        made.shape != original.shape
        and made.size == original.size
        and 1 in (made.ndim, original.ndim)
    ):
        made = made.reshape(original.shape)
    if made.dtype.kind == "f" and not np.isfinite(made).all() and np.isfinite(original).all():
        raise InputError("It returned NaN or infinity. Make it return finite values.")
    if original.dtype in PIXEL_TYPES and made.dtype.kind == "f":
        if 0 < made.max() <= 1 and original.max() > 16:
            raise InputError(
                f"The object reaches {original.max()}, but its copy only {made.max():.3g}. Keep "
                "the scale; in scikit-image, pass preserve_range=True."
            )
        return as_type(made, original.dtype)
    return made.astype(original.dtype, copy=False) if original.dtype.kind == "f" else made


def _join(originals: np.ndarray, copies: np.ndarray) -> np.ndarray:
    if originals.ndim > 1 and copies.ndim > 1:
        return np.concatenate([originals, copies])
    return object_array([*originals, *copies])


def _ids(
    training: TrainingSet, origins: np.ndarray, n_kept: int, objects: np.ndarray
) -> Ids | None:
    """A copy of ``a`` is ``a~1``, ``a~2``, …, unless the objects are IDs themselves."""
    if training.ids is None:
        return None
    if any(measure.on_ids for measure in training.measures.values()):
        names = tuple(map(str, objects.ravel()))
        return names if len(set(names)) == len(names) else None
    ids = [training.ids[i] for i in origins[:n_kept]]
    taken = set(training.ids)
    for source in origins[n_kept:]:
        number = 1
        while (name := f"{training.ids[source]}~{number}") in taken:
            number += 1
        taken.add(name)
        ids.append(name)
    return tuple(ids)
