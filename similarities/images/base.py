"""What all image measures share: reading the images, and checking parameters and sizes."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from similarities.images.lanes import LANES
from similarities.images.pixels import (
    MAX_PIXELS,
    as_image,
    flatten_alpha,
    infer_range,
    resample,
    to_grey,
    to_unit,
)
from similarities.measure import Measure
from similarities.objects import as_objects
from similarities.runtime.parallel import check_cancelled

_BATCH_PIXELS = 2**16
_PART_BYTES = 2**20


class ImageMeasure(Measure):
    """A subclass turns a stack of images into features, and compares two stacks of features."""

    kind = "dissimilarity"
    compiled = True
    shape: Sequence[int] | None
    _dtype: type = np.float32

    def pair(self, a: Any, b: Any) -> float:
        images: Any = [a, b]
        features = self.fit(images).prepare(images)
        return float(self.block(features[:1], features[1:])[0, 0])

    def prepare(self, objects: np.ndarray) -> np.ndarray:
        self._check()
        result, done = np.empty(0), 0
        for batch in self._batches(objects):
            features = self._features(batch)
            if not done:
                result = np.empty((len(objects), *features.shape[1:]), dtype=features.dtype)
            result[done : done + len(batch)] = features
            done += len(batch)
        return result

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        values: np.ndarray = np.empty((len(A), len(B)), dtype=self._dtype)
        if not values.size:
            return values
        if self._size(A) != self._size(B):
            raise ValueError(
                f"{type(self).__name__} needs images of one size, but the two sets differ. Crop or "
                "pad them, or give it shape=(height, width) to have them resampled"
            )
        A, B = np.ascontiguousarray(A), np.ascontiguousarray(B)
        # Large images go in parts, so that the working set stays small and Ctrl-C gets through.
        side = max(1, _PART_BYTES // (LANES * A[:1].nbytes)) * LANES
        for i, j in product(range(0, len(A), side), range(0, len(B), side)):
            check_cancelled()
            values[i : i + side, j : j + side] = self._compare(A[i : i + side], B[j : j + side])
        return values

    def _size(self, features: np.ndarray) -> Any:
        """What two stacks of features must have in common."""
        return features.shape[1:], features.dtype

    def _read(self, objects: Any) -> Iterator[np.ndarray]:
        """Each image as a two-dimensional array."""
        raise NotImplementedError

    def _features(self, stack: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _compare(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _batches(self, objects: Any) -> Iterator[np.ndarray]:
        """Stacks small enough that the filters' temporaries stay in the cache."""
        batch: list[np.ndarray] = []
        for index, image in enumerate(self._read(objects)):
            if not index:
                size = image.shape[:2]
            elif image.shape[:2] != size:
                raise ValueError(
                    f"{type(self).__name__} needs images of one size, but image 0 is {size} and "
                    f"image {index} is {image.shape[:2]}. Crop or pad them, or give it "
                    f"shape={size} to have them resampled."
                )
            batch.append(image)
            if len(batch) * image.size >= _BATCH_PIXELS:
                yield np.stack(batch)
                batch = []
        if batch:
            yield np.stack(batch)

    def _check(self) -> None:
        """Refuse parameters that make no sense."""
        shape = self.shape
        valid = shape is None or (
            np.shape(shape) == (2,) and all(isinstance(n, Integral) and n > 0 for n in shape)
        )
        self._require("shape", valid, "None or (height, width)")
        small = shape is None or math.prod(shape) <= MAX_PIXELS
        self._require("shape", small, f"at most {MAX_PIXELS:,} pixels")

    def _require(self, name: str, valid: bool, expected: str) -> None:
        if not valid:
            got = getattr(self, name)
            raise ValueError(f"{type(self).__name__}: {name} must be {expected}, not {got!r}.")

    def _require_count(self, name: str, low: int, high: int) -> None:
        value = getattr(self, name)
        valid = isinstance(value, Integral) and low <= int(value) <= high
        self._require(name, valid, f"a whole number from {low} to {high}")

    def _require_number(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        valid = isinstance(value, Real) and low <= float(value) <= high
        self._require(name, valid, f"a number from {low:g} to {high:g}")

    def _require_choice(self, name: str, *choices: Any) -> None:
        self._require(name, getattr(self, name) in choices, " or ".join(map(repr, choices)))


class GreyMeasure(ImageMeasure):
    """A measure of grey values, which it scales so that white is 1."""

    data_range: float | str | None

    def fit(self, objects: Any) -> Self:
        self._check()
        fitted = super().fit(objects)
        if self.data_range is None:
            images = (as_image(x, i, self.shape) for i, x in enumerate(as_objects(objects)))
            fitted.data_range = infer_range(images)
        return fitted

    def _read(self, objects: Any) -> Iterator[np.ndarray]:
        for index, image in enumerate(objects):
            yield resample(to_grey(self._scaled(image, index)), self.shape)

    def _scaled(self, image: Any, index: int) -> np.ndarray:
        pixels = as_image(image, index, self.shape)
        return flatten_alpha(to_unit(pixels, index, self.data_range or "dtype"))

    def _check(self) -> None:
        super()._check()
        white = self.data_range
        valid = white in (None, "dtype") or (isinstance(white, Real) and 0 < float(white) < np.inf)
        self._require("data_range", valid, 'None, "dtype" or the positive value of white')
