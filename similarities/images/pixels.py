"""From images as people hold them to stacks of gray values between 0 and 1."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import skimage  # loads its parts on first use

from similarities.errors import InputError

MAX_PIXELS = 2**20
# Interpolation and noise overshoot the range a little; a forgotten division by 255 goes far beyond.
_OVERSHOOT = 2
_ANOTHER_SCALE = 8
_TYPE_RANGE = {"u1": 255.0, "u2": 65535.0}


def is_shape(shape: Any) -> bool:
    """Whether this is a height and a width."""
    return np.shape(shape) == (2,) and all(isinstance(n, Integral) and int(n) > 0 for n in shape)


def as_image(image: Any, index: int, shape: Sequence[int] | None, any_size: bool) -> np.ndarray:
    """Check one image, and return it as height × width (× channels) in its own type.

    ``shape`` folds a flat row. ``any_size`` lifts the limit, for an image that will be reduced.
    """
    try:
        pixels = np.asarray(image)
        if pixels.dtype == object:
            pixels = np.array(pixels.tolist())
    except ValueError as error:
        raise InputError(f"Image {index} has rows of unequal length. Pass an array.") from error
    if pixels.dtype.kind not in "buif":
        raise InputError(
            f"Image {index} is a {type(image).__name__} of {pixels.dtype} values, not an array of "
            "real numbers. Read files first, for example with skimage.io.imread."
        )
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "HSV", "LAB", "YCbCr"):
        raise InputError(f'Image {index} has the mode {image.mode}. Call its convert("RGB").')
    if pixels.ndim == 1:
        pixels = _fold(pixels, index, shape)
    if not pixels.size or pixels.ndim not in (2, 3) or pixels.shape[2:] > (4,):
        raise InputError(
            f"Image {index} has the shape {pixels.shape}. Pass height × width, or height × width × "
            "channels with at most 4 channels (numpy.moveaxis puts them last)."
        )
    if not any_size and math.prod(pixels.shape[:2]) > MAX_PIXELS:
        raise InputError(
            f"Image {index} has {pixels.shape[0]} × {pixels.shape[1]} pixels, and the limit is "
            f"{MAX_PIXELS:,}. Give the measure a smaller shape=(height, width) to resample to."
        )
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        row, column = np.argwhere(~np.isfinite(pixels))[0][:2]
        raise InputError(
            f"Image {index} holds NaN or infinity at row {row}, column {column}. "
            "Fill such pixels in, for example with numpy.nan_to_num."
        )
    return pixels


def _fold(row: np.ndarray, index: int, shape: Sequence[int] | None) -> np.ndarray:
    if shape is not None and math.prod(shape) == row.size:
        return row.reshape(shape)
    side = math.isqrt(row.size)
    example = f"({side}, {side})" if side * side == row.size else "(height, width)"
    misfit = "" if shape is None else f", which does not fill the shape {tuple(shape)}"
    raise InputError(
        f"Image {index} is a flat row of {row.size} values{misfit}. Give the measure "
        f"shape={example}, or reshape the rows yourself. A single image goes in a list."
    )


def _peak(pixels: np.ndarray) -> float:
    return max(float(pixels.max()), -float(pixels.min()))


def infer_range(images: Iterable[np.ndarray]) -> float | str:
    """The value of white, or "dtype" if the type of each image tells it.

    It is rounded up to a power of two, so that most samples of one collection agree on it.
    """
    untyped = (image for image in images if image.dtype.str[1:] not in _TYPE_RANGE)
    peak = max(map(_peak, untyped), default=0.0)
    if peak <= _OVERSHOOT:
        return "dtype"
    power = 2.0 ** math.ceil(math.log2(peak))
    return power - 1 if power - 1 in _TYPE_RANGE.values() else power


def to_unit(pixels: np.ndarray, index: int, data_range: float | str) -> np.ndarray:
    """Divide by the value of white, refusing an image that is plainly on another scale."""
    if isinstance(data_range, str) or pixels.dtype == bool:
        data_range = _TYPE_RANGE.get(pixels.dtype.str[1:], 1.0)
    if (peak := _peak(pixels)) > _ANOTHER_SCALE * data_range:
        raise InputError(
            f"Image {index} ({pixels.dtype}) reaches {peak:g}, but white is {data_range:g} for "
            "this measure. Scale all images alike, or set data_range."
        )
    return pixels / np.float64(data_range)


def flatten_alpha(pixels: np.ndarray, page: float = 1.0) -> np.ndarray:
    """Lay an image in which white is 1 on a white (1) or black (0) page, giving gray or RGB.

    If nothing of it would show on that page, it goes on the other.
    """
    if pixels.shape[2:] in ((2,), (4,)):
        alpha = pixels[..., -1:]
        if alpha.any() and np.abs(alpha * (pixels[..., :-1] - page)).max() < 1e-3:
            page = 1 - page
        pixels = alpha * pixels[..., :-1] + (1 - alpha) * page
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def to_gray(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else skimage.color.rgb2gray(pixels)


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))


def rim(stack: np.ndarray) -> np.ndarray:
    """The outermost pixels of each image, as n × pixels."""
    outermost = np.ones(stack.shape[1:], dtype=bool)
    outermost[1:-1, 1:-1] = False
    return stack[:, outermost]


def background(stack: np.ndarray) -> np.ndarray:
    """The median of each image's outermost pixels, as n × 1 × 1."""
    return np.median(rim(stack), axis=1)[:, None, None]


def frame(stack: np.ndarray, width: int) -> np.ndarray:
    """Subtract each image's background, and surround it with ``width`` pixels of zero."""
    return np.pad(stack - background(stack), ((0, 0), (width, width), (width, width)))
