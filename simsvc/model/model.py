"""The trained model as plain data: all that prediction needs, and nothing else."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from similarities import Measure
from similarities.engine import Blocks, diagonal
from similarities.matrix import Ids, numbered, positions
from simsvc.errors import InputError
from simsvc.kernels.conversions import Conversion
from simsvc.kernels.views import View
from simsvc.model.recipe import chunks
from simsvc.model.training_set import allows_gaps, read_objects, table_columns, takes_vectors
from simsvc.proximities.cleaning import Block, Channel
from simsvc.proximities.layout import GivenRows, Layout


@dataclass(frozen=True, eq=False)
class Member:
    """One classifier, with its repair folded into its weights.

    Its decisions, one for each pair of classes, are ``conversion(view(rows)) @ weights +
    intercept``. The weights have a row for each required object or, if the conversion has
    anchors, for each anchor.
    """

    view: View
    conversion: Conversion
    weights: np.ndarray
    intercept: np.ndarray

    def decide(self, rows: np.ndarray) -> np.ndarray:
        """The decisions for rows that the view has made."""
        return self.conversion.apply(rows) @ self.weights + self.intercept


@dataclass(frozen=True, eq=False)
class References:
    """The measures of a model, and the required objects that new ones are compared with."""

    measures: dict[int, Measure]
    objects: np.ndarray
    attribute_names: Ids | None = None

    def read(
        self, X: Any, channels: Mapping[int, Channel], n_jobs: int | None, owner: str
    ) -> "MeasuredRows":
        known, given = self.attribute_names, table_columns(X)
        if known and given and known != given and len(known) == len(given):
            X = X.iloc[:, positions(known, given, "the columns of X")]
        objects, ids = read_objects(X, self.measures.values())
        one = self.objects[0]
        if isinstance(one, np.ndarray) and objects.dtype != object and objects.shape == one.shape:
            raise InputError(
                f"X has the shape of one training object, {one.shape}, so its parts would be "
                "taken for objects. Reshape your data: put a single object in a list."
            )
        if takes_vectors(self.measures.values()) and objects[0].size != self.objects[0].size:
            raise InputError(
                f"X has {objects[0].size} features, but {owner} is expecting "
                f"{self.objects[0].size} features as input, as many as in training."
            )
        blocks, own = {}, {}
        for k, measure in self.measures.items():
            gaps = allows_gaps(measure, channels[k].completion is not None)
            blocks[k] = Blocks(measure, objects, self.objects, n_jobs, gaps)
            if channels[k].diagonal is not None:
                own[k] = diagonal(measure, objects, n_jobs)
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


@dataclass(frozen=True, eq=False)
class Predictor:
    """A trained model.

    Attributes
    ----------
    required, ids : the training objects that prediction needs: their positions, and their IDs
    source : how new input becomes proximities to those objects
    channels : how each measure's or matrix's values are cleaned
    members : the classifiers, whose decisions add up
    """

    classes: np.ndarray
    required: np.ndarray
    ids: Ids | None
    source: Layout | References
    channels: dict[int, Channel]
    members: tuple[Member, ...]

    def cleaned(self, rows: GivenRows | MeasuredRows) -> Iterator[dict[int, Block]]:
        """The proximities to the required objects, cleaned, in chunks."""
        row_ids = rows.ids or numbered(len(rows))
        column_ids = self.ids or tuple(map(str, self.required))
        for part in chunks(len(rows), max(len(self.required), len(self.members[0].intercept))):
            yield {
                k: self.channels[k].replay(block, row_ids[part], column_ids)
                for k, block in rows.chunk(part).items()
            }

    def decide(self, blocks: Mapping[int, Block]) -> np.ndarray:
        """The decision for each row and each pair of classes; positive favors the second."""
        views = {member.view for member in self.members}
        rows = {view: view.apply(blocks, self.channels) for view in views}
        return np.sum([member.decide(rows[member.view]) for member in self.members], axis=0)
