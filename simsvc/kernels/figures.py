"""Computing the figures of a repair report."""

from typing import Any

import numpy as np

from simsvc.errors import InputError, Option, warn
from simsvc.kernels import linalg
from simsvc.kernels.conversions import Conversion
from simsvc.kernels.decomposition import Decomposition
from simsvc.kernels.lapack import eigh
from simsvc.kernels.repairs import REPAIRS, Replay
from simsvc.kernels.report import RepairReport
from simsvc.proximities.cleaning import Findings
from simsvc.proximities.kind import SIMILARITY
from simsvc.proximities.scan import sample_cells
from simsvc.solvers.sources import Features, Gram, Kernel

TRIPLES = 20_000
# How far the diagonal, or the largest cell, must stand out, in units of the spread of the others.
DOMINANT, HEAVY = 4.0, 20.0


def describe(
    matrix: np.ndarray,
    findings: Findings,
    conversion: Conversion,
    converted: Decomposition,
    name: str,
    replay: Replay,
    kernel: Kernel,
    *,
    thorough: bool = False,
) -> RepairReport:
    """Report on one repair, from what it computed anyway or, if ``thorough``, in full."""
    figures: dict[str, Any] = {"psd": replay.psd, "epsilon": replay.epsilon}
    estimated = []
    landmarks = type(kernel) is Features
    values = replay.eigenvalues
    if thorough and (values is None or replay.low_rank):
        values = eigh(converted.centered, vectors=False)[0]
    elif replay.low_rank:
        estimated += ["min_eigenvalue", "max_eigenvalue", "negative_fraction", "epsilon"]
    if values is not None:
        values = np.where(np.abs(values) > converted.noise, values, 0.0).astype(float)
        figures.update(
            psd=bool(values[0] >= 0) if replay.psd is None else replay.psd,
            min_eigenvalue=float(values[0]),
            max_eigenvalue=float(values[-1]),
            negative_fraction=_negative_fraction(values),
            eigenvalues=tuple(values.tolist()),
        )
        if replay.action != "ridge":
            figures["epsilon"] = max(0.0, -float(values[0]))
    elif replay.psd:
        figures["negative_fraction"] = 0.0
    elif replay.epsilon is not None:
        figures["min_eigenvalue"] = -replay.epsilon

    figures["relative_change"] = 0.0
    if figures["psd"] is False or replay.action not in ("none", "center"):
        means = converted.means
        own = converted.matrix.diagonal() - 2 * means + means.mean()  # the diagonal of JKJ
        diagonal = max(float(np.abs(own).mean()), float(np.finfo(float).tiny))
        figures["relative_epsilon"] = figures["epsilon"] / diagonal
        if isinstance(kernel, Features) and not replay.low_rank:  # of the landmarks' own kernel
            assert values is not None
            moved = REPAIRS[name].eigenvalues(values) - values
            figures["relative_change"] = float(np.linalg.norm(moved) / np.linalg.norm(values))
        elif name != "none":
            # Evenly spaced rows stand for a large matrix.
            step = 1 if thorough else max(len(kernel) // 500, 1)
            before = linalg.center(converted.matrix[::step], means)
            after: Any = kernel
            after = after.F[::step] @ after.F.T if isinstance(after, Gram) else after[::step]
            change = linalg.frobenius(after - before)
            figures["relative_change"] = change / linalg.frobenius(before)
            estimated += ["relative_change"] * (step > 1)
    if (replay.low_rank or landmarks) and replay.left is not None:
        figures["rank"] = replay.left.shape[1]
    if thorough or not (name == "none" or converted.known_psd):
        figures["triangle_violations"] = triangle_violations(matrix, conversion.kind)
        estimated.append("triangle_violations")
    if thorough or name != "none":
        figures["hazards"] = hazards(matrix, conversion)
    if thorough and conversion.kind != SIMILARITY:
        gram = Decomposition(-0.5 * np.square(matrix, dtype=float)).centered
        figures["non_euclidean_fraction"] = _negative_fraction(eigh(gram, vectors=False)[0])

    return RepairReport(
        len(matrix),
        conversion.kind,
        conversion.name,
        name,
        replay.action,
        asymmetry=findings.asymmetry.size,
        asymmetric_pairs=findings.asymmetry.pairs,
        worst_cells=findings.asymmetry.worst,
        missing_pairs=findings.missing_pairs,
        estimated=tuple(estimated),
        notes=findings.notes,
        **figures,
    )


def hazards(matrix: np.ndarray, conversion: Conversion) -> tuple[str, ...]:
    """Name a dominant diagonal and a heavy tail, unless the conversion deals with them."""
    if len(matrix) < 10 or conversion.robust:
        return ()
    cells = np.sort(matrix[sample_cells(len(matrix))])
    low, middle, high, top = (float(cells[int(q * (len(cells) - 1))]) for q in (0.1, 0.5, 0.9, 1))
    own = float(np.median(matrix.diagonal()[:: len(matrix) // 50 + 1]))
    found = []
    if conversion.kind == SIMILARITY and own - top > DOMINANT * (top - low) > 0:
        found.append(
            f"The diagonal dominates: it is about {own:.3g}, and the other cells reach about "
            f"{top:.3g}, so the classifier learns its training objects by heart. Use the "
            "conversion capped or ranks, or the search."
        )
    if top - middle > HEAVY * (high - low) > 0:
        found.append(
            f"The values have a heavy tail: nine in ten are below {high:.3g}, but they reach "
            f"{top:.3g}, so a few pairs decide everything. Use the conversion ranks, or the search."
        )
    return tuple(found)


def check_ridge(report: RepairReport, max_epsilon: float | None) -> None:
    """Refuse a ridge above the user's limit; without a limit, warn of a large one."""
    if report.action != "ridge" or report.epsilon is None:
        return
    if max_epsilon is None:
        if report.ridge_warning:
            warn(report.ridge_warning)
    elif report.epsilon > max_epsilon:
        raise InputError(
            f"The smallest ridge that makes this matrix PSD is ε = {report.epsilon:.4g}, above ",
            Option("max_epsilon"),
            f" = {max_epsilon:g}. Use ",
            Option("repair", "clip", "flip"),
            ", or raise ",
            Option("max_epsilon"),
            ".",
        )


def triangle_violations(matrix: np.ndarray, kind: str) -> float:
    """The share of random triples in which one side is longer than the other two together.

    A similarity s is judged by the distance that it induces, √(s_aa + s_bb − 2 s_ab).
    """
    triples = np.random.default_rng(0).integers(len(matrix), size=(3, TRIPLES))
    start = triples[:, (triples != np.roll(triples, 1, axis=0)).all(axis=0)]
    if not start.size:
        return 0.0
    end = np.roll(start, 1, axis=0)
    sides = matrix[start, end].astype(float)
    if kind == SIMILARITY:
        diagonal = matrix.diagonal()
        sides = np.sqrt(np.maximum(diagonal[start] + diagonal[end] - 2 * sides, 0))
    longest = sides.max(axis=0)
    return float(np.mean(2 * longest - sides.sum(axis=0) > 1e-5 * np.abs(longest)))


def _negative_fraction(values: np.ndarray) -> float:
    total = np.abs(values).sum()
    return float(np.maximum(-values, 0).sum() / total) if total else 0.0
