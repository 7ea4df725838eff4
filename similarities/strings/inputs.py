"""Strings as users hold them, checked."""

from typing import Any

import numpy as np

from similarities.errors import InputError


def as_sequences(objects: Any) -> list[Any]:
    """Return each object as a string, or as a tuple of tokens."""
    if isinstance(objects, np.ndarray):
        # The rows of a table with one column are strings, not sentences of one word.
        objects = (objects[:, 0] if objects.shape[1:] == (1,) else objects).tolist()
    return [
        item if type(item) is str else _as_sequence(item, position)
        for position, item in enumerate(objects)
    ]


def _as_sequence(item: Any, position: int) -> str | tuple[Any, ...]:
    if isinstance(item, np.ndarray):
        item = item.tolist()
    if isinstance(item, str):
        return str(item)
    if isinstance(item, bytes):
        return item.decode("latin-1")
    if isinstance(item, list | tuple):
        if all(isinstance(token, str | int | np.integer) for token in item):
            return tuple(item)
        problem = "holds tokens that are neither strings nor integers"
    else:
        problem = f"is {item!r:.40}"
    raise InputError(
        f"Object {position} {problem}. Give each object as a string or as a list of tokens, "
        'with "" for an empty one.'
    )
