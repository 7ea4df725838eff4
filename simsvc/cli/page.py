"""The self-contained HTML report."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from simsvc import plots
from simsvc.cli.sections import Result

MOST_ROWS = 1000
THUMBNAIL = 192


def render(outcome: Result, command: str, options: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simsvc.cli", "."), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"cell": _cell, "picture": _picture, "thumbnail": _thumbnail}
    return environment.get_template("page.html.jinja").render(
        command=command,
        source=Path(options["matrix"]).resolve().name,
        sections=outcome.sections,
        figures=list(_plots(outcome, options.get("kind", "auto"))),
        closing=outcome.closing,
        most_rows=MOST_ROWS,
    )


def _plots(outcome: Result, kind: str) -> Iterator[tuple[str, Callable[..., Any]]]:
    matrix, report, labels = outcome.matrix, outcome.report, outcome.labels
    if labels is not None:
        labels = np.array([name or "(no label)" for name in labels]) if any(labels) else None
    square = matrix is not None and matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    if square and not (matrix.is_sparse and len(matrix) > MOST_ROWS):
        grouped = ", grouped by class" if labels is not None else ""
        yield f"The matrix{grouped}. Gaps are gray.", partial(plots.ordered_matrix, matrix, labels)
        kind = report.kind if report else kind
        yield (
            "The objects, placed so that alike ones lie close together.",
            partial(plots.embedding, matrix, labels, kind=kind),
        )
    if report and report.eigenvalues:
        caption = "The eigenvalues. A valid kernel has no negative ones."
        yield caption, partial(plots.spectrum, report)


def _picture(draw: Callable[..., Any]) -> str:
    figure, png = Figure(figsize=(4.4, 4.0), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw(ax=figure.subplots())
        figure.savefig(png, format="png", dpi=170, metadata={"Software": None})
    return _address(png)


def _thumbnail(pixels: np.ndarray) -> str:
    """An image as the command reads it, from 0 to 1 unless its file held floats."""
    low, high = min(pixels.min(), 0), max(pixels.max(), 1)
    image = Image.fromarray(np.uint8(np.round(255 * (pixels - low) / (high - low))))
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(png := io.BytesIO(), "png")
    return _address(png)


def _address(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
