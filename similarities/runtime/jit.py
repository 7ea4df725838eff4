"""The one way that code is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Every fast-math flag except those that assume there is no NaN or infinity.
REORDER = {"reassoc", "contract", "nsz", "arcp"}


def jit(**options: Any) -> Callable[[F], F]:
    """Compile on first call, release the GIL, and keep the machine code on disk if possible.

    Numba's cache does not notice edits to other files, so keep a function's callees in its file.
    """

    def decorate(function: F) -> F:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return cast(F, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # neither the package nor the user's cache folder is writable
            return cast(F, numba.njit(**settings)(function))

    return decorate
