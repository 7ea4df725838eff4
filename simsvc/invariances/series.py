"""Transforms of time series: vectors or steps × channels, perhaps padded with NaN at the end."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simsvc.invariances.base import Transform, positive


@dataclass(frozen=True, repr=False)
class SeriesTransform(Transform):
    """Base of the series transforms. A copy has its parent's length and padding."""

    def __call__(self, item: Any) -> np.ndarray:
        given = np.asarray(item)
        if given.dtype.kind not in "buif" or given.ndim not in (1, 2) or not given.size:
            raise ValueError(
                "A series is a vector of numbers or an array of time steps × channels, not "
                f"{given.dtype} values of the shape {given.shape}."
            )
        values = given.reshape(len(given), -1).astype(float)
        recorded = np.flatnonzero(~np.isnan(values).all(axis=1))
        if len(recorded):
            end = recorded[-1] + 1
            values[:end] = self._change(values[:end])
        return values.reshape(given.shape).astype(given.dtype if given.dtype.kind == "f" else float)

    def _change(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class SeriesShift(SeriesTransform):
    """Delay a series by ``steps``, holding its first or last value in the gap."""

    steps: float

    def __post_init__(self) -> None:
        self._number("steps")

    def _change(self, values: np.ndarray) -> np.ndarray:
        if abs(self.steps) >= len(values):
            raise ValueError(
                f"Nothing is left of a series of {len(values)} step(s). Shift it less, and check "
                "that time runs along its first axis."
            )
        return _read_at(values, np.arange(len(values)) - self.steps)


@dataclass(frozen=True, repr=False)
class SeriesScale(SeriesTransform):
    """Multiply each channel's deviations from its mean by ``factor``."""

    factor: float

    def __post_init__(self) -> None:
        self._number("factor", above=0)

    def _change(self, values: np.ndarray) -> np.ndarray:
        mean = values.mean(axis=0)
        return mean + self.factor * (values - mean)


@dataclass(frozen=True, repr=False)
class SeriesWarp(SeriesTransform):
    """Delay the middle of a series by a ``share`` of its length, smoothly, with both ends fixed."""

    share: float

    def __post_init__(self) -> None:
        self._number("share", above=-0.3, below=0.3)  # from 1/π on, time would run backwards

    def _change(self, values: np.ndarray) -> np.ndarray:
        time = np.linspace(0, 1, len(values))
        return _read_at(values, (time - self.share * np.sin(np.pi * time)) * (len(values) - 1))


def series_shifts(steps: float = 1) -> list[Transform]:
    """Two copies: earlier and later."""
    return [SeriesShift(-positive(steps, "steps")), SeriesShift(steps)]


def series_scales(factor: float = 1.1) -> list[Transform]:
    """Two copies: with the amplitude multiplied and divided by the factor."""
    return [SeriesScale(positive(factor, "factor")), SeriesScale(1 / factor)]


def series_warps(share: float = 0.05) -> list[Transform]:
    """Two copies: with the middle earlier and later, by a share of the length."""
    return [SeriesWarp(-positive(share, "share")), SeriesWarp(share)]


def _read_at(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    steps = np.arange(len(values))
    return np.column_stack([np.interp(times, steps, channel) for channel in values.T])
