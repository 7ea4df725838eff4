"""Checking a measure against what it declares."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from similarities.engine import prepare
from similarities.errors import InputError
from similarities.fit_once import MARK, is_settled, settled
from similarities.matrix import KINDS
from similarities.measure import Measure
from similarities.names import MeasureLike, as_measure
from similarities.objects import Objects, as_objects

__all__ = ["check_measure"]

# Differences up to this share of the largest value count as rounding.
TOLERANCE = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-6}


def check_measure(
    measure: MeasureLike, objects: Objects, *, max_objects: int = 20, tolerance: float | None = None
) -> None:
    """Check that a measure keeps what it declares, on these objects.

    It checks that values are finite and repeatable; that ``kind``, ``symmetric`` and ``psd`` are
    true; that ``prepare``, ``block`` and ``diagonal`` agree with ``pair`` however the objects are
    grouped; that ``fit`` returns a copy which further fitting leaves alone; that ``search_space``
    names real parameters; and that the objects are not changed.

    Parameters
    ----------
    measure : Measure, str or callable
        The measure to check, fitted or not.
    objects : collection
        Two or more typical objects. Include awkward ones, such as the empty string.
    max_objects : int, default=20
        If there are more, this many are taken at even steps.
    tolerance : float, optional
        The share of the largest value that counts as rounding. By default it is 1e-6, or 1e-4 if
        the measure computes in float32.

    Raises
    ------
    AssertionError
        With one line for each broken promise, and a pair of objects that shows it.

    Examples
    --------
    >>> from similarities import Function
    >>> check_measure("levenshtein", ["", "a", "ab"])
    >>> check_measure(Function(pow, symmetric=True), [2, 3])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: ... symmetric is True, but ...
    """
    measure = as_measure(measure)
    objects = as_objects(objects)
    if min(len(objects), max_objects) < 2:
        raise InputError("check_measure needs two or more objects.")
    positions = np.linspace(0, len(objects) - 1, min(len(objects), max_objects)).astype(int)
    problems = list(_Check(measure, objects[positions], positions, tolerance).problems())
    if problems:
        raise AssertionError("\n- ".join([f"{measure!r} is not what it declares:", *problems]))


class _Check:
    def __init__(
        self, measure: Measure, objects: np.ndarray, positions: np.ndarray, tolerance: float | None
    ) -> None:
        self.measure, self.positions, self.tolerance = measure, positions, tolerance
        self.objects = copy.deepcopy(objects)
        self.originals = objects

    def problems(self) -> Iterator[str]:
        before = repr(self.measure)
        self.fitted = _fit_as_written(self.measure, self.objects)
        if not isinstance(self.fitted, Measure) or self.fitted is self.measure:
            yield "fit() must return a copy of the measure. Start from copy.copy(self)."
            return
        self.fitted = settled(self.fitted)  # as Measure leaves it after a subclass's fit
        if repr(self.measure) != before:
            yield "fit() changed the measure itself. Change only the copy that it returns."
        self.values = self._matrix(self.fitted)
        if not np.isfinite(self.values).all():
            i, j = np.argwhere(~np.isfinite(self.values))[0]
            yield f"{self._pair(i, j)} give {self.values[i, j]}. Return a finite number."
            return
        if self.tolerance is None:
            self.tolerance = TOLERANCE.get(self.values.dtype, TOLERANCE[np.dtype(np.float64)])
        self.slack = self.tolerance * float(np.abs(self.values).max())
        if found := self._differs(self._matrix(self.fitted)):
            yield f"A second run gives other values: {found}. Seed or remove the randomness."
        else:
            yield from self._agreement()
            yield from self._promises()
            yield from self._parameters()
        for position, now, original in zip(
            self.positions, self.objects, self.originals, strict=True
        ):
            if _changed(now, original):
                yield f"Object {position} was changed by the measure. Work on a copy."
                break

    def _matrix(self, measure: Measure) -> np.ndarray:
        """Every ordered pair, in one block, so that no promise is relied on."""
        prepared = prepare(measure, self.objects)
        values = np.asarray(measure.block(prepared, prepared))
        if values.shape != (len(self.objects),) * 2:
            raise AssertionError(
                f"block() of {measure!r} returned shape {values.shape} for "
                f"{len(self.objects)} × {len(self.objects)} pairs."
            )
        return values if values.dtype.kind == "f" else values.astype(float)

    def _pair(self, i: Any, j: Any) -> str:
        return f"objects {self.positions[i]} and {self.positions[j]}"

    def _differs(self, other: Any, rows: Any = slice(None), columns: Any = slice(None)) -> str:
        """Describe the worst disagreement with these cells of the matrix, if it is not rounding."""
        everything = np.arange(len(self.objects))
        rows, columns = everything[rows], everything[columns]
        expected, other = self.values[np.ix_(rows, columns)], np.asarray(other, dtype=float)
        if other.shape != expected.shape:
            return f"the shape is {other.shape} instead of {expected.shape}"
        gaps = np.nan_to_num(np.abs(other - expected), nan=np.inf)
        if gaps.max() <= self.slack:
            return ""
        i, j = np.unravel_index(gaps.argmax(), gaps.shape)
        return f"{self._pair(rows[i], columns[j])} give {other[i, j]:.7g} and {expected[i, j]:.7g}"

    def _agreement(self) -> Iterator[str]:
        measure, objects, n = self.fitted, self.objects, len(self.objects)
        if found := self._differs([[measure.pair(a, b) for b in objects] for a in objects]):
            yield f"pair() and block() disagree: {found}."
        prepared = prepare(measure, objects)
        shuffled = np.random.default_rng(0).permutation(n)
        groups: list[tuple[Any, Any]] = [
            (slice(n - 1, n), slice(None)),
            (slice(None), slice(0, 1)),
            (shuffled[: n // 2], shuffled[n // 2 :]),
        ]
        if not measure._by_pairs:  # wider than a compiled measure's inner loop
            groups.append((shuffled[:2], np.resize(shuffled, 131)))
        for rows, columns in groups:
            sliced = measure.block(prepared[rows], prepared[columns])
            if found := self._differs(sliced, rows, columns):
                yield f"block() depends on the other objects in the block: {found}."
                break
            apart = measure.block(
                prepare(measure, objects[rows]), prepare(measure, objects[columns])
            )
            if found := self._differs(apart, rows, columns):
                yield f"prepare() depends on the other objects: {found}. Move that work to fit()."
                break
        with_diagonal = self.values.astype(float)
        np.fill_diagonal(with_diagonal, measure.diagonal(prepared))
        if found := self._differs(with_diagonal):
            yield f"diagonal() and block() disagree: {found}."

    def _promises(self) -> Iterator[str]:
        measure, values = self.fitted, self.values.astype(float)
        if (measure.symmetric or measure.psd) and (found := self._differs(values.T)):
            promise = "symmetric" if measure.symmetric else "psd"
            yield f"{promise} is True, but the two directions of {found}. Set it to False."
        if measure.psd:
            lowest = np.linalg.eigvalsh((values + values.T) / 2)[0]
            if lowest < -self.slack * np.sqrt(len(values)):
                yield f"psd is True, but the matrix has the eigenvalue {lowest:.4g}. Unset it."
        if measure.kind not in KINDS:
            yield f"kind is {measure.kind!r}. Set it to one of {KINDS}."
        own, others = np.diag(values).mean(), values[~np.eye(len(values), dtype=bool)].mean()
        excess = {"similarity": others - own, "dissimilarity": own - others}.get(measure.kind, 0)
        if excess > self.slack:
            yield (
                f"kind is {measure.kind!r}, but on average an object gives {own:.4g} with itself "
                f"and {others:.4g} with others. Declare the other kind."
            )

    def _parameters(self) -> Iterator[str]:
        refitted = self.fitted.fit(self.objects[: max(2, len(self.objects) // 2)])
        if found := self._differs(self._matrix(refitted)):
            yield f"A second fit() changes the values: {found}. Fill in only what is still open."
        if found := self._differs(self._matrix(clone(self.fitted))):
            yield f"A clone gives other values: {found}."
        parameters = self.measure.get_params()
        for name, choices in self.measure.search_space(self.objects).items():
            if name not in parameters or len(choices) == 0:
                yield f"search_space() must give values for parameters, and {name!r} is not so."


def _fit_as_written(measure: Measure, objects: np.ndarray) -> Any:
    """Without the guard around a subclass's ``fit``, which hides whether it made a copy."""
    fit: Any = type(measure).fit
    guarded = hasattr(fit, MARK) and not is_settled(measure)
    return (fit.__wrapped__ if guarded else fit)(measure, objects)


def _changed(now: Any, original: Any) -> bool:
    """Compare the types whose equality is known to mean equal contents."""
    if isinstance(original, np.ndarray) and original.dtype != object:
        return now.tobytes() != original.tobytes()
    if isinstance(original, dict):
        return _changed(list(now.items()), list(original.items()))
    if isinstance(original, list | tuple | np.ndarray):
        return len(now) != len(original) or any(map(_changed, now, original))
    if isinstance(original, set):
        return now != original
    return isinstance(original, str | int | float) and repr(now) != repr(original)
