"""Keeping what a user's ``fit`` has learned from the training objects.

The engine fits a measure on whatever columns it is given, such as only the support vectors. Our
measures fill in just what is still open, so that changes nothing. A user's ``fit`` usually learns
anew each time, and new objects would then be measured on another scale than the training set.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

from similarities.errors import InputError

MARK = "_fitted_once"


def once(fit: Callable[..., Any]) -> Callable[..., Any]:
    """The same ``fit``, except that the measure which it returns does not learn again."""

    @functools.wraps(fit)
    def fit_once(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if is_settled(self):
            return copy.copy(self)
        fitted = fit(self, *arguments, **keywords)
        if not hasattr(fitted, "pair"):
            raise InputError(
                f"{type(self).__name__}.fit returned {fitted!r:.60}. Return the fitted measure."
            )
        return settled(fitted)

    vars(fit_once)[MARK] = True
    return fit_once


def settled(measure: Any) -> Any:
    """A copy that counts as fitted."""
    twin = copy.copy(measure)
    vars(twin)[MARK] = True
    return twin


def is_settled(measure: Any) -> bool:
    return MARK in vars(measure)


def has_own_fit(measure: Any) -> bool:
    """Whether this measure, or a part of it, is fitted by a user's code."""
    parts = [measure, *measure.get_params().values()]
    return any(hasattr(getattr(part, "fit", None), MARK) for part in parts)
