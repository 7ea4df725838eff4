"""Doing a measure's work on single objects, and keeping the result."""

import reprlib
import threading
from typing import Any

import numpy as np

from similarities.comparing import PairError
from similarities.errors import InputError
from similarities.measure import Measure
from similarities.names import MeasureLike, as_measure
from similarities.objects import Objects, as_objects, object_array


class PreparedObjects:
    """Objects that keep what one measure prepares from them, as a model's training objects do.

    It goes wherever a collection of objects does. Given the very ``measure`` that it holds, the
    engine neither fits nor prepares it again; to any other measure it is just the objects. Nothing
    is computed before it is needed, and a pickle leaves the preparation out.
    """

    def __init__(self, measure: MeasureLike, objects: Objects) -> None:
        self.measure, self.objects = measure, as_objects(objects)
        self.digests: np.ndarray | None = None  # the cache keeps its keys of the objects here
        self._fitted: Measure | None = None
        self._prepared: Any = None
        self._lock = threading.RLock()

    @classmethod
    def of(cls, measure: MeasureLike, objects: Objects) -> "PreparedObjects":
        """``objects`` itself if it belongs to this measure, or else a new holder."""
        if isinstance(objects, cls) and (measure is objects.measure or measure is objects._fitted):
            return objects
        return cls(measure, objects)

    @property
    def fitted(self) -> Measure:
        """The measure, with its open parameters fitted on these objects."""
        with self._lock:
            if self._fitted is None:
                self._fitted = as_measure(self.measure).fit(self.objects)
            return self._fitted

    @property
    def prepared(self) -> Any:
        """The result of ``fitted.prepare``."""
        with self._lock:
            if self._prepared is None:
                self._prepared = prepare(self.fitted, self.objects)
            return self._prepared

    def like(self, objects: Objects) -> "PreparedObjects":
        """Other objects under the same fitted measure."""
        if isinstance(objects, PreparedObjects) and objects._fitted is self.fitted:
            return objects
        others = PreparedObjects(self.measure, objects)
        others._fitted = self.fitted
        return others

    def __len__(self) -> int:
        return len(self.objects)

    def __getitem__(self, key: Any) -> Any:
        """One object, or a subset that inherits whatever has been prepared by now."""
        if isinstance(key, int | np.integer):
            return self.objects[key]
        index = key if isinstance(key, slice) else np.arange(len(self))[key]
        subset = self.like(self.objects[index])
        if self._prepared is not None:
            subset._prepared = self._prepared[index]
        return subset

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.objects, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return PreparedObjects, (self.measure, self.objects), {"_fitted": self._fitted}


def prepare(measure: Measure, objects: np.ndarray) -> Any:
    """``measure.prepare``, with a failure traced to the measure and, if possible, the object."""
    if len(objects) == 0:
        return objects
    try:
        prepared = measure.prepare(objects)
    except PairError as error:
        raise explain(error, measure, objects, objects) from error.__cause__
    except (ValueError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{measure!r} could not prepare {_unprepared(measure, objects)}: "
            f"{type(error).__name__}: {error}. Correct the objects or the measure."
        ) from error
    if not hasattr(prepared, "__len__") or len(prepared) != len(objects):
        raise InputError(f"prepare() of {measure!r} must return one item for each object.")
    if isinstance(prepared, list):  # a list does not take an array of positions
        return object_array(prepared)
    return prepared


def _unprepared(measure: Measure, objects: np.ndarray) -> str:
    for index in range(len(objects)):
        try:
            measure.prepare(objects[index : index + 1])
        except Exception:
            return f"object {index} ({_describe(objects[index])})"
    return "the objects"


def explain(error: PairError, measure: Measure, rows: Any, columns: Any) -> InputError:
    """The error for the user: the measure, the pair and what happened."""
    i, j, what = error.args
    return InputError(
        f"{measure!r} failed for objects {i} and {j} ({_describe(rows[i])} and "
        f"{_describe(columns[j])}): it {what}. Correct these objects, or make the measure "
        "return a finite number for them."
    )


def _describe(item: Any) -> str:
    if isinstance(item, np.ndarray) and item.size > 4:
        return f"an array of shape {item.shape}"
    return reprlib.repr(item.tolist() if isinstance(item, np.ndarray | np.generic) else item)
