"""The one way from proximities to a kernel: view, conversion, repair."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from simsvc.kernels.conversions import Conversion, Identity, Width, conversion_for
from simsvc.kernels.decomposition import Decomposition
from simsvc.kernels.figures import describe
from simsvc.kernels.nystrom import nystrom
from simsvc.kernels.repairs import REPAIRS, Replay
from simsvc.kernels.report import RepairReport
from simsvc.kernels.views import View
from simsvc.proximities.base import Proximities
from simsvc.proximities.block import Block, chunks
from simsvc.proximities.kind import SIMILARITY
from simsvc.solvers.sources import Features, Kernel, Rows


class Family(NamedTuple):
    """The choices that lead to one converted matrix, which all its repairs share.

    ``width`` is the conversion's origin and scale, if they are not to be taken from the data.
    """

    view: View = View()
    conversion: str = "auto"
    gamma: float = 1.0
    width: Width | None = None


class Repaired(NamedTuple):
    """A kernel, the name of the repair that was asked for, and the map that replays it."""

    kernel: Kernel
    repair: str
    replay: Replay


class Converted:
    """A whole matrix after its view and its conversion."""

    def __init__(self, proximities: Proximities, family: Family) -> None:
        self.proximities, self.view = proximities, family.view
        channels = proximities.channels
        self.values = self.view.apply(proximities.squares, channels)
        unfitted = conversion_for(family.conversion, self.view.kind(channels), family.gamma)
        self.conversion: Conversion = unfitted.fit(self.values, family.width)
        first, *others = (proximities.source.measures.get(k) for k in self.view.channels)
        matrix = self.conversion.apply(self.values)
        vouched = first is not None and first.psd and not others and matrix is self.values
        self.matrix = Decomposition(
            matrix,
            psd=vouched or self.conversion.psd,
            centered=self.conversion.centers,
            seed=proximities.cleaning.seed,
        )

    @property
    def frozen(self) -> Family:
        """The family with the units and the width that it found, to serve other objects."""
        conversion = self.conversion
        width = conversion.origin, conversion.scale
        return Family(self.view, conversion.name, conversion.gamma, width)

    def rows(self, blocks: dict[int, Block]) -> np.ndarray:
        """Convert the cleaned rows of other objects."""
        return self.conversion.apply(self.view.apply(blocks, self.proximities.channels))

    def repaired(self, repair: str) -> Repaired:
        kernel, replay = REPAIRS[repair].on_whole(self.matrix)
        return Repaired(kernel, repair, replay)

    def report(self, repaired: Repaired, thorough: bool = False) -> RepairReport:
        main = self.view.channels[int(np.argmax(self.view.shares))]
        kernel, name, replay = repaired
        dense = kernel if isinstance(kernel, np.ndarray) else None
        findings = self.proximities.cleaned[main].findings
        return describe(
            self.values,
            findings,
            self.conversion,
            self.matrix,
            name,
            replay,
            dense,
            thorough=thorough,
        )


class ConvertedLandmarks(Converted):
    """The landmarks' matrix, whose eigenpairs give features to all objects."""

    def repaired(self, repair: str) -> Repaired:
        n = len(self.proximities)
        features, replay = nystrom(self.matrix, REPAIRS[repair], self._all_rows(), n)
        return Repaired(Features(features), repair, replay)

    def _all_rows(self) -> Iterator[np.ndarray]:
        proximities = self.proximities
        for rows in chunks(len(proximities), len(self.values)):
            blocks = {k: proximities.blocks[k].take(rows) for k in self.view.channels}
            yield self.rows(proximities.replay(blocks, proximities.ids and proximities.ids[rows]))


class UnconvertedRows(Converted):
    """A kernel that is used as it is, and never held as a whole."""

    def __init__(self, proximities: Any, family: Family) -> None:
        self.proximities, self.view, self.conversion = (
            proximities,
            family.view,
            Identity(SIMILARITY),
        )
        read, own = proximities.reader()
        self.kernel = Rows(read, np.array(own, dtype=float), int(proximities.demand.budget))

    def repaired(self, repair: str) -> Repaired:
        vouched = bool(self.proximities.source.measures) or None
        return Repaired(self.kernel, repair, Replay("none", vouched))

    def report(self, repaired: Repaired, thorough: bool = False) -> RepairReport:
        psd = repaired.replay.psd
        return RepairReport(
            *(len(self.kernel), SIMILARITY, Identity.name, repaired.repair, "none", psd),
            epsilon=0.0 if psd else None,
            negative_fraction=0.0 if psd else None,
            relative_change=0.0,
            notes=("Kernel rows were taken on demand, so the matrix was never held.",),
        )


FORMS = {"whole": Converted, "landmarks": ConvertedLandmarks, "rows": UnconvertedRows}


class Pipeline:
    """Makes any number of kernels from one set of proximities, and fits each view once."""

    def __init__(self, proximities: Proximities) -> None:
        self.proximities = proximities
        self._views: dict[View, View] = {}

    def fitted(self, view: View) -> View:
        if view not in self._views:
            known = self.proximities
            self._views[view] = view.fit(known.squares, known.channels, known.codes[known.columns])
        return self._views[view]

    def convert(self, family: Family) -> Converted:
        form = FORMS[self.proximities.form]
        return form(self.proximities, family._replace(view=self.fitted(family.view)))
