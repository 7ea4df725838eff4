"""The training set: proximities, with the labels and the solver that they are trained with."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simsvc.kernels.pipeline import Pipeline
from simsvc.proximities.base import Proximities
from simsvc.schemes.base import Scheme
from simsvc.schemes.machines import Solving


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Everything that training reads, apart from the recipes. ``weights`` are factors on C."""

    proximities: Proximities
    scheme: Scheme
    weights: np.ndarray | None
    solving: Solving
    # Objects with one number are related, as copies are, and are held out together for typicality.
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.proximities)

    @property
    def codes(self) -> np.ndarray:
        """Each object's position among ``scheme.classes``."""
        return self.proximities.codes

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.proximities)

    def subset(self, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        """The training set of these objects alone, and the columns that it keeps.

        Its classes are the codes, in this set, of the classes that remain.
        """
        part, columns = self.proximities.subset(rows)
        present, codes = np.unique(part.codes, return_inverse=True)
        weights = None if self.weights is None else self.weights[rows]
        scheme, part = replace(self.scheme, classes=present), replace(part, codes=codes)
        return replace(self, proximities=part, scheme=scheme, weights=weights, groups=None), columns
