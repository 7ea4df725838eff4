"""A predictor that needs only a few prototypes, fitted to the decisions of a larger one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simsvc.errors import InputError
from simsvc.kernels.conversions import fit_conversion
from simsvc.model.model import MeasuredRows, Member, Predictor, References
from simsvc.model.prototypes import regress, select_columns
from simsvc.model.recipe import chunks
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.cleaning import Block, Channel, restore_training_rows
from simsvc.proximities.layout import GivenRows, Layout

# The sample of objects holds about this many proximities, or four objects for each prototype.
SAMPLE_CELLS = 1 << 26
MOST_FEATURES, MOST_ANCHORS = 3000, 500


@dataclass(frozen=True)
class Compression:
    """How closely a compressed model follows its original.

    The figures are leave-one-out: each object is judged by weights fitted without it. It did
    take part in choosing the prototypes, so new objects may agree somewhat less.

    Attributes
    ----------
    n_before, n_prototypes : the objects that a prediction needed, and needs now
    n_objects : the objects on which the two models were compared
    agreement : the share of these that get the same class
    relative_error : the root mean square change of the pairwise decisions, over their spread
    """

    n_before: int
    n_prototypes: int
    n_objects: int
    agreement: float
    relative_error: float

    def __str__(self) -> str:
        return (
            f"{self.n_prototypes} prototypes in place of {self.n_before} objects. Of "
            f"{self.n_objects} objects, {self.agreement:.1%} keep their class, and the decisions "
            f"change by {self.relative_error:.1%} of their spread."
        )


def sample(n: int, predictor: Predictor, count: int) -> np.ndarray:
    """Which of n objects to imitate the predictor on."""
    width = len(predictor.required) * len(predictor.channels) + len(predictor.members[0].intercept)
    size = max(min(SAMPLE_CELLS // width, 30_000), 4 * count)
    return np.sort(np.random.default_rng(0).permutation(n)[:size])


def training_rows(training: TrainingSet, predictor: Predictor) -> GivenRows:
    """The precomputed training matrix, as rows for the predictor."""
    assert training.layout is not None
    assert isinstance(predictor.source, Layout)
    blocks = {k: training.blocks[k] for k in predictor.channels}
    if training.landmarks is None:
        blocks = {
            k: restore_training_rows(b.forward, predictor.channels[k]) for k, b in blocks.items()
        }
    columns = np.searchsorted(training.layout.required, predictor.source.required)
    return GivenRows(blocks, columns, training.ids)


def compress(
    predictor: Predictor,
    rows: GivenRows | MeasuredRows,
    count: int,
    classify: Callable[[np.ndarray], np.ndarray],
) -> tuple[Predictor, Compression]:
    """Choose ``count`` of the required objects, and fit weights for them on these rows."""
    blocks = _gather(predictor, rows, sample(len(rows), predictor, count))
    n, before = len(next(iter(blocks.values())).forward), len(predictor.required)
    if count >= before:
        return predictor, Compression(before, before, n, 1.0, 0.0)
    if n <= count:
        raise InputError(
            f"Fitting {count} prototypes takes more objects than that, but X has {n}. Pass more, "
            "such as the training objects. They need no labels."
        )
    targets, strengths = _decide(predictor, blocks, n)
    ranked = np.argsort(-strengths, kind="stable")
    leader = _telling(predictor.members[ranked[0]], blocks, predictor.channels, n)
    columns = select_columns(leader, _standardized(targets), count)
    del leader

    blocks = {k: block.take(slice(None), columns) for k, block in blocks.items()}
    members: list[Member] = []
    features: list[np.ndarray] = []
    factors = []
    for index in ranked:
        member = _restricted(predictor.members[index], columns)
        part = member.conversion.apply(member.view.apply(blocks, predictor.channels))
        if members and sum(f.shape[1] for f in features) + part.shape[1] > MOST_FEATURES:
            break
        # One ridge serves all members, so each enters in proportion to its part in the decisions.
        spread = np.sqrt(part.var(axis=0, dtype=float).sum()) or 1.0
        factors.append((strengths[index] / (strengths.max() or 1.0)) / spread)
        features.append(part * factors[-1])
        members.append(member)
    fit = regress(np.hstack(features), targets)
    weights = np.split(fit.weights, np.cumsum([part.shape[1] for part in features])[:-1])
    members = [
        replace(member, weights=part * factor, intercept=fit.intercept / len(members))
        for member, part, factor in zip(members, weights, factors, strict=True)
    ]
    agreement = float(np.mean(classify(fit.left_out) == classify(targets)))
    error = float(np.sqrt(np.square(fit.left_out - targets).mean() / (targets.var(0).mean() or 1)))
    return _narrowed(predictor, members, columns), Compression(before, count, n, agreement, error)


def _gather(
    predictor: Predictor, rows: GivenRows | MeasuredRows, chosen: np.ndarray
) -> dict[int, Block]:
    """The cleaned proximities of the chosen rows."""
    kept = np.isin(np.arange(len(rows)), chosen)
    whole: dict[int, Block] = {}
    read = written = 0
    for blocks in predictor.cleaned(rows):
        for k, block in blocks.items():
            mask = kept[read : read + len(block.forward)]
            parts = [part for part in block if part is not None]
            if k not in whole:
                whole[k] = Block(*(np.empty((len(chosen), p.shape[1]), p.dtype) for p in parts))
            for target, part in zip(whole[k], parts, strict=False):
                assert target is not None
                target[written : written + mask.sum()] = part[mask]
        read, written = read + len(mask), written + mask.sum()
    return whole


def _pieces(blocks: Mapping[int, Block], n: int) -> Iterator[tuple[slice, dict[int, Block]]]:
    width = next(iter(blocks.values())).forward.shape[1]
    return ((rows, {k: b.take(rows) for k, b in blocks.items()}) for rows in chunks(n, width))


def _decide(
    predictor: Predictor, blocks: Mapping[int, Block], n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The summed decisions, and the spread of each member's."""
    total, spreads = np.zeros((n, len(predictor.members[0].intercept))), []
    for member in predictor.members:
        pieces = (member.view.apply(piece, predictor.channels) for _, piece in _pieces(blocks, n))
        decisions = np.concatenate([member.decide(piece) for piece in pieces])
        total += decisions
        spreads.append(np.sqrt(decisions.var(axis=0).sum()))
    return total, np.array(spreads)


def _telling(
    member: Member, blocks: Mapping[int, Block], channels: Mapping[int, Channel], n: int
) -> np.ndarray:
    """What each required object tells this member, as centered columns in float32."""
    features = np.empty(next(iter(blocks.values())).forward.shape, np.float32)
    offset = None
    for rows, piece in _pieces(blocks, n):
        values = member.view.apply(piece, channels)
        if member.conversion.anchors is None:
            values = member.conversion.apply(values)
        if offset is None:  # so that any unit fits float32
            offset, unit = values.mean(), np.ptp(values) or 1.0
        features[rows] = (values - offset) / unit
    features -= features.mean(axis=0, dtype=float).astype(np.float32)
    return features


def _standardized(targets: np.ndarray) -> np.ndarray:
    centered = targets - targets.mean(axis=0)
    return centered / (centered.std() or 1.0)


def _restricted(member: Member, columns: np.ndarray) -> Member:
    """The member for rows of the prototypes alone. Anchors cost no measure calls, so they stay."""
    old = member.conversion
    if old.anchors is None:
        return member
    heaviest = np.argsort(-np.abs(member.weights).sum(axis=1), kind="stable")[:MOST_ANCHORS]
    anchors = old.anchors[np.ix_(np.sort(heaviest), columns)]
    return replace(member, conversion=fit_conversion(anchors, old.kind, old.name, old.gamma))


def _narrowed(predictor: Predictor, members: Sequence[Member], columns: np.ndarray) -> Predictor:
    used = sorted({k for member in members for k in member.view.channels})
    source: Layout | References = predictor.source
    if isinstance(source, Layout):
        source = replace(source, required=source.required[columns])
    else:
        measures = {k: source.measures[k] for k in used}
        source = replace(source, measures=measures, objects=source.objects[columns])
    return replace(
        predictor,
        required=predictor.required[columns],
        ids=predictor.ids and tuple(predictor.ids[i] for i in columns),
        source=source,
        channels={k: predictor.channels[k].keep(columns) for k in used},
        members=tuple(members),
    )
