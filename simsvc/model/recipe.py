"""Recipes, and training them so that they share all the work that they can."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from similarities.matrix import Ids
from simsvc.kernels.conversions import Conversion, fit_conversion
from simsvc.kernels.figures import describe
from simsvc.kernels.nystrom import nystrom
from simsvc.kernels.repairs import Repair, repairer_for
from simsvc.kernels.report import RepairReport
from simsvc.kernels.views import View
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.cleaning import Block, Channel, Findings, fit_channel
from simsvc.schemes.machines import Machines, train_pairs
from simsvc.solvers.sources import Features

T = TypeVar("T")
CHUNK_CELLS = 1 << 22


@dataclass(frozen=True)
class Recipe:
    """One way from proximities to a classifier.

    Attributes
    ----------
    relative : whether C is in units of the inverse variance of the kernel, which frees it from
        the units of the matrix
    vote : its weight among the recipes of one model
    width : the conversion's origin and scale, if they are not to be taken from the data
    """

    view: View = field(default_factory=View)
    conversion: str = "auto"
    gamma: float = 1.0
    repair: str = "clip"
    C: float = 1.0
    loss: str = "hinge"
    relative: bool = False
    vote: float = 1.0
    width: tuple[float, float] | None = None

    @property
    def family(self) -> Hashable:
        """Recipes of one family convert to the same matrix, so they share its eigenpairs."""
        return self.view, self.conversion, self.gamma, self.width


@dataclass(frozen=True)
class Settings:
    """What all recipes of a model have in common."""

    missing: str = "raise"
    normalize: bool = False
    solver: str = "smo"
    tol: float = 1e-3
    n_jobs: int | None = -1
    seed: int = 0
    max_iter: int | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    """Recipes that differ only in C, with the kernel that they share and their machines.

    ``Cs`` are the values that the solver was given.
    """

    recipes: Sequence[Recipe]
    view: View
    conversion: Conversion
    repair: Repair
    kernel: Any
    Cs: np.ndarray
    machines: list[Machines]
    report: Callable[[], RepairReport]


class Workbench:
    """A training set, cleaned once, on which any number of recipes can be trained."""

    def __init__(self, training: TrainingSet, settings: Settings) -> None:
        self.training, self.settings = training, settings
        self.channels: dict[int, Channel] = {}
        self.squares: dict[int, Block] = {}
        self.findings: dict[int, Findings] = {}
        self._views: dict[View, View] = {}
        columns = training.columns
        self.column_ids = training.ids and tuple(training.ids[i] for i in columns)
        for k, block in training.blocks.items():
            self.channels[k], self.squares[k], self.findings[k] = fit_channel(
                block.forward if training.landmarks is None else block.forward[columns],
                self.column_ids,
                kind=training.kinds[k],
                missing=settings.missing,
                normalize=settings.normalize,
                codes=training.codes[columns],
                n_jobs=settings.n_jobs,
                random_state=settings.seed,
            )

    def clean(self, blocks: Mapping[int, Block], ids: Ids | None = None) -> dict[int, Block]:
        """Clean other objects' rows as the training matrix was cleaned."""
        return {k: self.channels[k].replay(blocks[k], ids, self.column_ids) for k in blocks}

    def fit_views(self, views: Iterable[View]) -> None:
        """Fit each view once, for all the families that take it."""
        codes = self.training.codes[self.training.columns]
        for view in views:
            if view not in self._views:
                self._views[view] = view.fit(self.squares, self.channels, codes)

    def train(self, recipes: Iterable[Recipe], start: Any = None) -> Iterator[Trained]:
        """Train the recipes, family by family. ``start`` gives signed weights to start from."""
        training, settings = self.training, self.settings
        for family in grouped(recipes, lambda recipe: recipe.family):
            first = family[0]
            self.fit_views([first.view])
            view = self._views[first.view]
            matrix = view.apply(self.squares, self.channels)
            conversion = fit_conversion(
                matrix, view.kind(self.channels), first.conversion, first.gamma, first.width
            )
            repairer = repairer_for(conversion, matrix, psd=self._psd(view), seed=settings.seed)
            findings = self.findings[view.channels[int(np.argmax(view.shares))]]
            for path in grouped(family, lambda r: (r.repair, r.loss, r.relative)):
                path.sort(key=lambda recipe: recipe.C)
                name = path[0].repair
                kernel: Any
                if training.landmarks is None:
                    kernel, repair = repairer.repair(name)
                else:
                    rows = map(conversion.apply, self._all_rows(view))
                    features, repair = nystrom(repairer, name, rows, len(training))
                    kernel = Features(features)
                Cs = np.array([recipe.C for recipe in path], dtype=float)
                if path[0].relative:
                    Cs /= variance(kernel)
                machines = train_pairs(
                    kernel,
                    training.codes,
                    Cs,
                    weights=training.weights,
                    loss=path[0].loss,
                    solver=settings.solver,
                    tol=settings.tol,
                    n_jobs=settings.n_jobs,
                    start=start,
                    max_iter=settings.max_iter,
                )
                dense = kernel if training.landmarks is None else None
                report = partial(
                    describe, matrix, findings, conversion, repairer, name, repair, dense
                )
                yield Trained(path, view, conversion, repair, kernel, Cs, machines, report)

    def _psd(self, view: View) -> bool:
        measure = self.training.measures.get(view.channels[0])
        return measure is not None and measure.psd and len(view.channels) == 1

    def _all_rows(self, view: View) -> Iterator[np.ndarray]:
        """Every object's proximities to the landmarks, in chunks."""
        training = self.training
        for rows in chunks(len(training), len(training.columns)):
            blocks = {k: training.blocks[k].take(rows) for k in view.channels}
            yield view.apply(self.clean(blocks, training.ids and training.ids[rows]), self.channels)


def frozen(recipe: Recipe, trained: Trained) -> Recipe:
    """The recipe with the units and widths that it found, to be trained again on other objects.

    The Gaussian space keeps no width, as its features change with the training set.
    """
    conversion = trained.conversion
    width = None if conversion.name == "gaussian_space" else (conversion.origin, conversion.scale)
    return replace(recipe, view=trained.view, conversion=conversion.name, width=width)


def variance(kernel: np.ndarray | Features) -> float:
    """The mean squared distance of the objects from their mean, in the kernel's space."""
    if isinstance(kernel, Features):
        value = kernel.F[:: max(len(kernel) // 5000, 1)].var(axis=0, dtype=float).sum()
    else:
        value = kernel.diagonal().mean(dtype=float) - kernel.mean(dtype=float)
    return abs(float(value)) or 1.0


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items in groups of equal key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that are small enough to copy, and a multiple of a tile high."""
    step = max(CHUNK_CELLS // max(width, 1) // 64, 1) * 64
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
