"""Telling a shape from its background."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from similarities.images.base import ImageMeasure
from similarities.images.pixels import (
    as_image,
    flatten_alpha,
    infer_range,
    resample,
    to_grey,
    to_unit,
)

# Keeps a pixel that is exactly at the threshold outside, however its type rounds it.
_MARGIN = 1e-6


class SilhouetteMeasure(ImageMeasure):
    """A measure of shapes. It reads each image as values that are positive inside the shape."""

    foreground: str
    threshold: float

    @property
    def _page(self) -> float:
        """The value that the background is read as."""
        return -(self.threshold + _MARGIN)

    def _check(self) -> None:
        super()._check()
        self._require_choice("foreground", "bright", "dark")
        self._require_number("threshold", 0, 0.999)

    def _read(self, objects: Any) -> Iterator[np.ndarray]:
        dark = self.foreground == "dark"
        for index, image in enumerate(objects):
            pixels = as_image(image, index, self.shape)
            pixels = flatten_alpha(to_unit(pixels, index, infer_range([pixels])), page=float(dark))
            grey = resample(to_grey(pixels), self.shape)
            ink = 1 - grey if dark else grey
            low, contrast = ink.min(), np.ptp(ink)
            if contrast > 1e-12:
                yield (ink - low) / contrast + self._page
            elif low > _MARGIN:  # the shape fills the image
                yield np.full(ink.shape, 1 + self._page)
            else:
                raise ValueError(
                    f"Image {index} is blank, so {type(self).__name__} finds no shape in it. Leave "
                    f'it out, or check that foreground="{self.foreground}" is right.'
                )
