"""The recipes that a search tries. No grid here depends on the units of the matrix."""

import copy
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from similarities import Measure
from simsvc.errors import InputError
from simsvc.estimators.options import check_options
from simsvc.kernels.conversions import SPACES
from simsvc.kernels.views import View
from simsvc.model.recipe import Recipe
from simsvc.proximities.cleaning import Channel
from simsvc.proximities.symmetry import RULES

# The conversions, each with the values of gamma to try. Of equal candidates, the first wins.
GAMMAS = {
    "identity": (1.0,),
    "laplacian": (1.0, 2.0, 4.0),
    "gaussian": (1.0, 2.0, 4.0),
    "centering": (1.0,),
    "space": (1.0,),
    "laplacian_space": (2.0,),
    "gaussian_space": (0.25, 1.0),
}
WITH_WIDTH = ("laplacian", "gaussian", "laplacian_space", "gaussian_space")
RELATIVE_CS = (0.3, 1.0, 3.0, 10.0, 100.0, 1000.0)


@dataclass(frozen=True)
class Grid:
    """The values to try for each choice; None leaves it to the defaults."""

    symmetrize: tuple[str, ...] | None
    conversion: tuple[str, ...] | None
    gamma: tuple[float, ...] | None
    repair: tuple[str, ...] | None
    C: tuple[float, ...] | None
    loss: tuple[str, ...] | None

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> "Grid":
        """Take each choice as "auto", one value or a list of values."""
        choices: dict[str, Any] = {}
        for name in cls.__dataclass_fields__:
            given = options[name]
            if isinstance(given, str) and given == "auto":
                choices[name] = None
                continue
            choices[name] = values = tuple(given) if np.ndim(given) else (given,)
            if not values:
                raise InputError(f"{name} is an empty list. Give some values, or 'auto'.")
            for value in values:
                check_options({name: value})
            if name == "C" and np.inf in values:
                raise InputError("The search needs finite C. For C=inf, use SimilaritySVC.")
        return cls(**choices)


@dataclass(frozen=True)
class Variant:
    """Which of the user's measures or matrices a channel holds, and with which parameters."""

    source: int
    parameters: dict[str, Any]


def vary(measures: Sequence[Measure], objects: Any) -> tuple[list[Measure], list[Variant]]:
    """One measure for each combination of the parameters that the user left open."""
    varied, variants = [], []
    for source, measure in enumerate(measures):
        for parameters in ParameterGrid(measure.search_space(objects)):
            varied.append(
                copy.deepcopy(measure).set_params(**parameters) if parameters else measure
            )
            variants.append(Variant(source, parameters))
    return varied, variants


def candidates(
    grid: Grid, channels: Mapping[int, Channel], variants: Sequence[Variant]
) -> list[Recipe]:
    """Every view, crossed with every conversion, width, repair, loss and C."""
    recipes = []
    for view in _views(grid, channels, variants):
        for conversion in grid.conversion or GAMMAS:
            gammas = GAMMAS.get(conversion, (1.0,))
            if conversion in (*WITH_WIDTH, "auto"):
                gammas = grid.gamma or gammas
            repairs = grid.repair or ("clip", "flip")
            recipes += [
                Recipe(view, conversion, gamma, repair, C, loss, relative=grid.C is None)
                for gamma, repair, loss, C in itertools.product(
                    gammas,
                    repairs[:1] if conversion in SPACES else repairs,
                    grid.loss or ("hinge", "squared_sum"),
                    grid.C or RELATIVE_CS,
                )
            ]
    return list(dict.fromkeys(recipes))


def _views(grid: Grid, channels: Mapping[int, Channel], variants: Sequence[Variant]) -> list[View]:
    """Each measure alone and, if there are several, their even and their learned mix."""

    def rules(members: Sequence[int]) -> Sequence[str]:
        if not any(channels[k].directed for k in members):
            return RULES[:1]
        return [RULES[0] if rule == "auto" else rule for rule in grid.symmetrize or RULES]

    views = []
    first_variants: dict[int, int] = {}
    for k, variant in enumerate(variants):
        first_variants.setdefault(variant.source, k)
    if len(mixed := tuple(first_variants.values())) > 1:
        even = (1 / len(mixed),) * len(mixed)
        views += [
            View(rule, mixed, even, learn=learn) for learn in (False, True) for rule in rules(mixed)
        ]
    return views + [View(rule, (k,)) for k in channels for rule in rules([k])]
