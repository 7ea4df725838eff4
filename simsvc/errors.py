"""The errors and warnings of this package. Each carries the options that it names."""

from sklearn.exceptions import ConvergenceWarning

from similarities.errors import InputError, InputWarning, Option, Wording, warn

__all__ = [
    "InputError",
    "InputWarning",
    "InseparableError",
    "Option",
    "SolverWarning",
    "TooLargeError",
    "Wording",
    "warn",
]


class TooLargeError(InputError):
    """A job that cannot fit in memory, refused before any is spent."""


class InseparableError(InputError):
    """A hard margin was asked of classes that overlap."""


class SolverWarning(InputWarning, ConvergenceWarning):
    """The solver stopped before it met its tolerance."""
