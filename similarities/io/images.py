"""Folders of images, with a subfolder for each class."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from similarities.io import limits
from similarities.io.names import tidy
from similarities.io.options import about, parsing

_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "PPM", "WEBP")
SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".pgm",
    ".pbm",
    ".ppm",
    ".webp",
)


def read(path: Path) -> tuple[list[np.ndarray], list[str], list[str]]:
    """Return the images, their paths inside the folder as IDs, and their subfolders as labels."""
    root = path.parent if path.is_file() else path
    files = [Path(path.name)] if path.is_file() else sorted(_find(root), key=_id)
    if not files:
        raise ValueError(f"there are no images in it. They must end in {', '.join(SUFFIXES)}.")
    pixels = 0
    for file in files:
        with _open(root, file) as image:
            pixels += image.width * image.height
        limits.check_values(pixels, "the images")
    images = []
    for file in files:
        with _open(root, file) as image:
            images.append(_gray(image))
    labels = [tidy(file.parts[0]) if len(file.parts) > 1 else "" for file in files]
    return images, [_id(file) for file in files], labels


def _id(file: Path) -> str:
    return tidy(file.as_posix())


def _find(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise ValueError(f"cannot list {error.filename}: {error.strerror}. Check the folder.")

    count = 0
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        here = Path(folder)
        # A link back to a folder above would never end.
        above = {parent.resolve() for parent in (here, *here.parents)}
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX")) and (here / name).resolve() not in above
        ]
        for name in names:
            if not name.startswith(".") and name.lower().endswith(SUFFIXES):
                limits.check_objects(count := count + 1)
                yield (here / name).relative_to(root)


@contextmanager
def _open(root: Path, file: Path) -> Iterator[Any]:
    from PIL import Image

    with about(file), parsing("an image"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        if not (root / file).is_file():
            raise ValueError("not a regular file")
        with Image.open(root / file, formats=_FORMATS) as image:
            yield image


def _gray(image: Any) -> np.ndarray:
    """Gray values from 0 to 1, upright, with white behind what is transparent."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        return np.asarray(image, np.float32)
    if image.mode.startswith("I"):
        return np.asarray(image, np.float32) / 65535
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert("L"), np.float32) / 255
