"""One classifier of a model, with its repair folded into its weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simsvc.kernels.conversions import Conversion
from simsvc.kernels.views import View


@dataclass(frozen=True, eq=False)
class Member:
    """Its decisions, one for each problem, are ``conversion(view(rows)) @ weights + intercept``."""

    view: View
    conversion: Conversion
    weights: Any
    intercept: np.ndarray

    def decide(self, rows: np.ndarray) -> np.ndarray:
        """The decisions for rows that the view has made."""
        return self.conversion.apply(rows) @ self.weights + self.intercept

    def reads(self) -> np.ndarray | bool:
        """Which columns its decisions depend on."""
        return self.conversion.reads_all or self.weights.any(axis=1)

    def narrowed(self, columns: np.ndarray) -> Self:
        """The same member for rows of only these columns, which include all that it reads."""
        conversion, weights = self.conversion.narrowed(self.weights, columns)
        return replace(self, conversion=conversion, weights=weights)
