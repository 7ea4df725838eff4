"""Exact training without the whole matrix: kernel rows are computed or read as they are needed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from similarities import Measure
from similarities.engine import Blocks, diagonal, prepare
from simsvc.kernels.conversions import Conversion
from simsvc.kernels.repairs import Repair
from simsvc.kernels.report import RepairReport
from simsvc.model.recipe import Recipe, Trained, Workbench
from simsvc.model.training_set import TrainingSet, takes_vectors
from simsvc.proximities.cleaning import Channel, _roots
from simsvc.proximities.kind import SIMILARITY
from simsvc.proximities.memory import cell_size, is_mapped
from simsvc.schemes.machines import train_pairs
from simsvc.solvers.sources import Rows

# From these sizes on, computing only the support vectors' rows repays the bookkeeping.
QUICKER_OBJECTS, QUICKER_CLASS = 8000, 500


def is_kernel(measure: Measure, kind: str, recipe: Recipe) -> bool:
    """Whether the measure's values are a valid kernel as they stand."""
    unconverted = recipe.conversion in ("auto", "identity")
    return measure.psd and unconverted and kind != "dissimilarity"


def skips_matrix(training: TrainingSet, budget: float, sparse: bool) -> bool:
    """Whether the matrix of a PSD measure is over the budget, or not worth computing."""
    n = len(training)
    large = sparse and n >= max(QUICKER_OBJECTS, QUICKER_CLASS * len(training.classes))
    return large or (8 * n * n > budget and cell_size(training) * n * n > budget)


def reads_rows(bench: Workbench, recipe: Recipe, budget: float) -> bool:
    """Whether this is a memory-mapped kernel that is over the budget and is used as it is."""
    if bench.training.landmarks is not None or not bench.squares:
        return False
    square = bench.squares[0]
    as_it_is = recipe.repair == "none" and recipe.conversion in ("auto", "identity")
    plain = square.reverse is None and bench.channels[0].kind == SIMILARITY
    return as_it_is and plain and is_mapped(square.forward) and square.forward.nbytes > budget


class OnDemandBench(Workbench):
    """A workbench whose one kernel is never held as a whole."""

    def __init__(self, bench: Workbench, budget: float) -> None:
        vars(self).update(vars(bench))
        training, n_jobs = bench.training, bench.settings.n_jobs
        block: Any
        if training.objects is None:
            matrix = bench.squares[0].forward
            block, own = (
                partial(_read, matrix.T if matrix.flags.f_contiguous else matrix),
                matrix.diagonal(),
            )
        else:
            measure = training.measures[0]
            own = diagonal(measure, training.objects, n_jobs)
            if takes_vectors([measure]):
                block = _ByClass.of(measure, training.objects, training.codes)
            else:
                block = Blocks(measure, training.objects, None, n_jobs)
            self.channels = {
                0: Channel(SIMILARITY, diagonal=own if bench.settings.normalize else None)
            }
            if bench.settings.normalize:
                block, own = (
                    partial(_normalized, block, _roots(own, training.ids)),
                    np.ones_like(own),
                )
        self.kernel = Rows(block, np.array(own, dtype=float), int(budget))

    def train(self, recipes: Iterable[Recipe], start: Any = None) -> Iterator[Trained]:
        training, settings = self.training, self.settings
        psd = True if training.measures else None
        for recipe in recipes:
            Cs = np.array([recipe.C], dtype=float)
            machines = train_pairs(
                self.kernel,
                training.codes,
                Cs,
                weights=training.weights,
                loss=recipe.loss,
                solver=settings.solver,
                tol=settings.tol,
                n_jobs=settings.n_jobs,
                start=start,
                max_iter=settings.max_iter,
            )
            report = partial(
                RepairReport,
                len(training),
                SIMILARITY,
                "identity",
                recipe.repair,
                "none",
                psd,
                epsilon=0.0 if psd else None,
                negative_fraction=0.0 if psd else None,
                relative_change=0.0,
                notes=("Kernel rows were taken on demand, so the matrix was never held.",),
            )
            conversion, repair = Conversion("identity", SIMILARITY), Repair("none", psd)
            yield Trained(
                [recipe], recipe.view, conversion, repair, self.kernel, Cs, machines, report
            )


@dataclass(frozen=True, eq=False)
class _ByClass:
    """Blocks of a vector kernel. The solver asks for whole classes, so these lie together."""

    measure: Measure
    prepared: Any
    place: np.ndarray

    @classmethod
    def of(cls, measure: Measure, objects: np.ndarray, codes: np.ndarray) -> "_ByClass":
        order = np.argsort(codes, kind="stable")
        return cls(measure, prepare(measure, objects[order]), np.argsort(order))

    def __call__(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.measure.block(self._take(rows), self._take(columns))

    def _take(self, objects: np.ndarray) -> Any:
        places = self.place[objects]
        together = (np.diff(places) == 1).all()
        return self.prepared[slice(places[0], places[-1] + 1) if together else places]


def _read(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[np.ix_(rows, columns)]


def _normalized(block: Any, roots: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return block(rows, columns) / np.outer(roots[rows], roots[columns])
