"""Objects under measures: reading them, and comparing new ones with the training objects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from similarities import Measure
from similarities.engine import Blocks, PreparedObjects, diagonal
from similarities.matrix import Ids, column_names, row_names, take_columns
from similarities.objects import as_objects
from simsvc.errors import InputError, Option, Wording
from simsvc.proximities.block import Block
from simsvc.proximities.channel import Channel
from simsvc.proximities.cleaning import Cleaned
from simsvc.proximities.source import Request, Variant


@dataclass(frozen=True, eq=False)
class References:
    """The measures of a model, and the required objects that new ones are compared with.

    ``attribute_names`` are the column names of the table that held the objects.
    """

    given: Any
    variants: tuple[Variant, ...]
    measures: dict[int, Measure]
    objects: np.ndarray
    attribute_names: Ids | None = None
    prepared: dict[int, PreparedObjects] = field(default_factory=dict)

    def kept(self, k: int) -> PreparedObjects:
        """The objects, with what a channel's measure has prepared from them so far."""
        if k not in self.prepared:
            self.prepared[k] = PreparedObjects(self.measures[k], self.objects)
        return self.prepared[k]

    @property
    def n_features(self) -> int | None:
        return self.objects.shape[1] if self.objects.ndim == 2 else None

    @property
    def feature_names(self) -> Ids | None:
        return self.attribute_names

    def input_positions(self, required: np.ndarray) -> np.ndarray:
        return required

    def keep(self, columns: np.ndarray | slice, channels: Iterable[int]) -> Self:
        measures = {k: self.measures[k] for k in channels}
        same = isinstance(columns, slice) or np.array_equal(columns, np.arange(len(self.objects)))
        prepared = {k: self.kept(k) if same else self.kept(k)[columns] for k in measures}
        return replace(self, measures=measures, objects=self.objects[columns], prepared=prepared)

    def guarded(self, cleaned: Mapping[int, Cleaned]) -> Self:
        return self

    def read(self, X: Any, channels: Mapping[int, Channel], request: Request) -> "MeasuredRows":
        """Check new objects. Their proximities are computed later."""
        reverse, self_similarity, _, n_jobs, owner, cache, _ = request
        if reverse is not None or self_similarity is not None:
            raise InputError(
                Option("reverse"),
                " and ",
                Option("self_similarity"),
                " are for precomputed matrices. A measure computes them itself, so leave them out.",
            )
        known, given = self.attribute_names, column_names(X)
        if known and given and known != given and len(known) == len(given):
            X = take_columns(X, known)
        objects, ids = read_objects(X, self.measures.values())
        one = self.objects[0]
        if isinstance(one, np.ndarray) and objects.dtype != object and objects.shape == one.shape:
            raise InputError(
                f"X has the shape of one training object, {one.shape}, so its parts would be "
                "taken for objects. Reshape your data: put a single object in a list."
            )
        if takes_vectors(self.measures.values()) and objects[0].size != one.size:
            raise InputError(
                Wording(
                    f"X has {objects[0].size} features, but {owner} is expecting {one.size} "
                    f"features as input",
                    f"The new rows have {objects[0].size} values each, but the model needs "
                    f"{one.size}",
                ),
                ", as many as in training.",
            )
        blocks, own = {}, {}
        for k, measure in self.measures.items():
            gaps = allows_gaps(measure, channels[k].reads_all)
            new = self.kept(k).like(objects)
            blocks[k] = Blocks(measure, new, self.kept(k), n_jobs, gaps, cache=cache)
            if channels[k].diagonal is not None:
                own[k] = diagonal(measure, new, n_jobs)
        # A table with gaps may hold a pair in the other direction only.
        both = {
            k: channels[k].directed or (allows_gaps(m, False) and not m.symmetric)
            for k, m in self.measures.items()
        }
        return MeasuredRows(blocks, both, own, len(objects), ids)


@dataclass(frozen=True, eq=False)
class MeasuredRows:
    """New objects, whose proximities are computed a chunk at a time."""

    blocks: dict[int, Blocks]
    both_directions: dict[int, bool]
    own: dict[int, np.ndarray]
    n: int
    ids: Ids | None
    width: None = None

    def __len__(self) -> int:
        return self.n

    def chunk(self, rows: slice) -> dict[int, Block]:
        return {
            k: Block(
                blocks(rows, slice(None)),
                blocks.reverse(rows, slice(None)) if self.both_directions[k] else None,
                self.own[k][rows] if k in self.own else None,
            )
            for k, blocks in self.blocks.items()
        }


def allows_gaps(measure: Measure, completing: bool) -> bool:
    """Whether NaN from this measure is a missing pair rather than a failure."""
    return completing or measure.on_ids


def read_objects(X: Any, measures: Iterable[Measure]) -> tuple[np.ndarray, Ids | None]:
    """The objects as an array, and their IDs if they have distinct ones."""
    measures = list(measures)
    if takes_vectors(measures):
        # A Series holds one whole vector in each cell.
        rows = X.tolist() if hasattr(X, "iloc") and X.ndim == 1 and X.dtype == object else X
        if isinstance(rows, list | tuple):
            _refuse_unequal(rows, row_names(X))
        objects = check_array(rows, allow_nd=True, input_name="X")
    else:
        objects = as_objects(X)
    if not len(objects):
        raise InputError("There are no objects. Pass at least one.")
    names: Any = row_names(X)
    if any(measure.on_ids for measure in measures):
        names = objects.ravel()
    ids = None if names is None else tuple(map(str, names))
    return objects, ids if ids and len(set(ids)) == len(ids) else None


def _refuse_unequal(vectors: Sequence[Any], ids: Ids | None) -> None:
    shapes = [np.shape(vector) for vector in vectors]
    if odd := next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None):
        first, other = (
            f"object {repr(ids[i]) if ids else i} has {' × '.join(map(str, shapes[i] or [1]))}"
            for i in (0, odd)
        )
        raise InputError(
            f"This measure needs vectors of one length, but {first} values and {other}. Resize "
            "them, or use a measure for unequal lengths, such as DTW."
        )


def takes_vectors(measures: Iterable[Measure]) -> bool:
    return all(measure.on_vectors for measure in measures)
