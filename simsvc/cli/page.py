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

from similarities import ProximityMatrix
from simsvc import plots
from simsvc.cli.sections import Result

MOST_ROWS = 1000


def render(outcome: Result, command: str, options: dict[str, Any]) -> str:
    kind = options.get("kind", "auto")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simsvc.cli", "."), autoescape=True, trim_blocks=True
    )
    environment.filters["cell"] = _cell
    return environment.get_template("page.html.jinja").render(
        command=command,
        source=Path(options["matrix"]).resolve().name,
        sections=outcome.sections,
        figures=[(caption, _picture(draw)) for caption, draw in _plots(outcome, kind)],
        most_rows=MOST_ROWS,
    )


def _plots(outcome: Result, kind: str) -> Iterator[tuple[str, Callable[..., Any]]]:
    matrix, report, labels = outcome.matrix, outcome.report, outcome.labels
    if matrix is not None and matrix.is_sparse:
        described = {
            "row_ids": matrix.row_ids,
            "column_ids": matrix.column_ids,
            "kind": matrix.kind,
        }
        small = len(matrix) <= MOST_ROWS
        matrix = ProximityMatrix(np.asarray(matrix), **described, missing="far") if small else None
    if labels is not None:
        labels = np.array([name or "(no label)" for name in labels]) if any(labels) else None
    if matrix is not None and matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]:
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
    figure, png = Figure(figsize=(5.2, 4.2), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw(ax=figure.subplots())
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
    return base64.b64encode(png.getvalue()).decode()


def _cell(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
