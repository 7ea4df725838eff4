"""The recipes that a search tries. No grid here depends on the units of the matrix."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simsvc.errors import InputError
from simsvc.kernels.conversions import CONVERSIONS, Laplacian
from simsvc.kernels.converted import Family
from simsvc.kernels.repairs import REPAIRS
from simsvc.kernels.views import View
from simsvc.model.recipe import Recipe
from simsvc.proximities.cleaning import Channel
from simsvc.proximities.source import Variant
from simsvc.proximities.symmetry import RULES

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
    def read(
        cls, options: Mapping[str, Any], check_options: Callable[[dict[str, Any]], None]
    ) -> "Grid":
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


def candidates(
    grid: Grid, channels: Mapping[int, Channel], variants: Sequence[Variant]
) -> list[Recipe]:
    """Every view, crossed with every conversion, width, repair, loss and C."""
    recipes = []
    for view in _views(grid, channels, variants):
        for name in grid.conversion or [name for name, c in CONVERSIONS.items() if c.searched]:
            conversion = CONVERSIONS.get(name, Laplacian)
            gammas = conversion.gammas and (grid.gamma or conversion.gammas * (name != "auto"))
            repairs = grid.repair or [
                name for name, r in REPAIRS.items() if r.searched and not r.always
            ]
            recipes += [
                Recipe(Family(view, name, gamma), repair, C, loss, relative=grid.C is None)
                for gamma, repair, loss, C in itertools.product(
                    gammas or (1.0,),
                    repairs[:1] if conversion.psd else repairs,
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
