"""``compare``: several measures or matrices side by side, on the same splits."""

from __future__ import annotations

import copy
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator, clone

from similarities.matrix import MatrixLike, positions
from similarities.names import MeasureLike
from similarities.objects import Objects
from simsvc.errors import InputError, Option, Wording
from simsvc.estimators.options import as_seed
from simsvc.estimators.svccv import SimilaritySVCCV
from simsvc.evaluation.contest import MAJORITY, OURS, Contest
from simsvc.evaluation.design import Design, number_groups
from simsvc.evaluation.scores import Estimate, Scoring, estimate_all, read_scoring
from simsvc.evaluation.study import Study
from simsvc.evaluation.tables import score_table
from simsvc.kernels.decomposition import Decomposition
from simsvc.kernels.views import View
from simsvc.proximities.base import Proximities
from simsvc.proximities.block import Block
from simsvc.proximities.cleaning import restore_training_rows
from simsvc.proximities.kind import SIMILARITY
from simsvc.proximities.layout import Layout
from simsvc.proximities.matrices import as_matrix
from simsvc.proximities.whole import Whole

MIX = "mix"
# The negative fraction of a larger matrix is that of so many objects.
SPECTRUM = 2000


def compare(
    candidates: Mapping[str, MatrixLike | MeasureLike],
    y: ArrayLike,
    objects: Objects | None = None,
    *,
    estimator: BaseEstimator | None = None,
    cv: Any = 5,
    repeats: int = 2,
    groups: ArrayLike | None = None,
    scoring: Scoring = None,
    per_class: int | None = None,
    n_jobs: int | None = -1,
    random_state: int | np.random.RandomState | None = 0,
) -> pd.DataFrame:
    """Evaluate several measures or matrices, and their mix, on the same splits.

    Parameters
    ----------
    candidates : dict
        From a name to a matrix or a measure. Matrices with IDs are matched by them.
    y : sequence
        The labels. A Series or a dict is matched by ID.
    objects : collection, optional
        What the measures compare.
    estimator : SimilaritySVC or SimilaritySVCCV, optional
        The classifier for each candidate, with settings such as ``kind`` and ``missing``. The
        default is the search, and only a search gives the mix a row.
    cv : int, splitter or list of splits
    repeats : int
    groups : sequence, optional
    scoring : str, callable, list of names or dict, optional
    per_class : int, optional
    n_jobs : int
    random_state : int
        These seven are those of :func:`evaluate`.

    Returns
    -------
    DataFrame
        A row for each candidate and for "mix". Its columns are the scores with their intervals,
        as in ``Evaluation.scores``; ``nearest_neighbor``, that rule's error;
        ``negative_fraction``, of the eigenvalue mass of the similarities or of −½JD²J;
        ``measure_seconds`` and ``fit_seconds``, to compute the matrix and to train on one split;
        ``beats_guessing``, whether the first scorer is clearly above that of the majority class;
        and ``p_value``, of a paired test of the first scorer against the best row, which has NaN.
        Tukey's range allows for the best having been picked from all rows.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from simsvc import SimilaritySVC
    >>> wines, grapes = load_wine(return_X_y=True)
    >>> measures = {"raw": "euclidean", "scaled": "canberra"}
    >>> table = compare(measures, grapes, wines, estimator=SimilaritySVC())
    >>> table["error"].idxmin(), bool(table.loc["raw", "p_value"] < 0.01)
    ('scaled', True)
    """
    seed = as_seed(random_state)
    estimator = SimilaritySVCCV(random_state=seed) if estimator is None else estimator
    studies = _studies(candidates, y, objects, estimator, n_jobs)
    first = next(iter(studies.values()))
    numbers = number_groups(groups, len(first.codes), first.given.ids)
    design = Design.read(cv, repeats, per_class, numbers, seed)
    splits = design.checked_splits(first.codes)
    planned = Contest(first, design, splits).tested
    scorers = read_scoring(scoring, planned, hasattr(estimator, "predict_proba"))

    seconds = {}
    for name, study in studies.items():
        start = time.perf_counter()
        try:
            study.whole.proximities.channels  # noqa: B018  (measures and cleans)
        except InputError as error:
            raise InputError(f"{name}: ", error) from None
        seconds[name] = 0.0 if study.precomputed else time.perf_counter() - start
        study.prepare(splits)
    if len(studies) > 1 and isinstance(estimator, SimilaritySVCCV) and estimator.landmarks is None:
        studies[MIX], seconds[MIX] = _mixed(list(studies.values())), sum(seconds.values())

    estimates, more, lead = {}, {}, next(iter(scorers))
    for name, study in studies.items():
        contest, start = Contest(study, design, splits, unrepaired=False), time.perf_counter()
        (outputs, nearest, _), tested = contest.run(name), contest.tested
        estimates[name] = estimate_all(scorers, outputs[OURS], tested)
        guessing = estimate_all(scorers, outputs[MAJORITY], tested)[lead]
        more[name] = {
            "beats_guessing": bool(estimates[name][lead].beats(guessing)),
            "nearest_neighbor": np.mean((study.codes[nearest] != tested.codes) | (nearest < 0)),
            "fit_seconds": (time.perf_counter() - start) / len(splits),
            "measure_seconds": seconds[name],
            "negative_fraction": np.nan
            if name == MIX
            else _negative_fraction(study.whole.proximities),
        }
    order = ["nearest_neighbor", "negative_fraction", "measure_seconds", "fit_seconds"]
    order.append("beats_guessing")
    table = score_table(estimates).join(pd.DataFrame.from_dict(more, orient="index")[order])
    return table.assign(p_value=against_the_best([row[lead] for row in estimates.values()]))


def against_the_best(estimates: list[Estimate]) -> list[float]:
    """The p-value of each score's gap to the best one."""
    best = max(estimates, key=lambda each: np.nan_to_num(each.value, nan=-np.inf))
    law = stats.studentized_range(max(len(estimates), 2), len(best.pulls) - 1)
    return [np.nan if e is best else float(law.sf(2**0.5 * best.lead(e))) for e in estimates]


def _studies(
    candidates: Any, y: Any, objects: Any, estimator: Any, n_jobs: int | None
) -> dict[str, Study]:
    """A study of each candidate, all with their objects in one order."""
    if not (isinstance(candidates, Mapping) and candidates) or MIX in candidates:
        raise InputError(
            f"compare takes matrices or measures under names other than {MIX!r}",
            Wording(', as in {"name": matrix, "other": measure}'),
            ".",
        )
    if "measure" not in getattr(estimator, "get_params", dict)():
        raise InputError(f"compare takes a SimilaritySVC or a SimilaritySVCCV, not {estimator!r}.")
    for name, given in candidates.items():
        if isinstance(given, list | tuple) and given and _is_measure(given[0]):
            raise InputError(f"{name} is a list of measures. Give each a name of its own.")
    measured = [name for name, given in candidates.items() if _is_measure(given)]
    if measured and objects is None:
        raise InputError(f"{measured[0]} is a measure, so give its ", Option("objects"), ".")
    studies: dict[str, Study] = {}
    # The measures come first, as only a matrix can be put in another's order.
    for name in sorted(candidates, key=lambda name: name not in measured):
        first = next(iter(studies.values()), None)
        measure = candidates[name] if name in measured else "precomputed"
        try:
            X = objects if name in measured else _ordered(candidates[name], first)
            labels = y if first is None else first.classes[first.codes]
            studies[name] = Study(clone(estimator).set_params(measure=measure), X, labels, n_jobs)
        except InputError as error:
            raise InputError(f"{name}: ", error) from None
        if first and first.given.ids is None and studies[name].given.ids is not None:
            _check_order(name, Study(studies[name].estimator, X, y, n_jobs), first)
    return {name: studies[name] for name in candidates}


def _is_measure(given: Any) -> bool:
    return isinstance(given, str) or callable(given) or hasattr(given, "pair")


def _ordered(given: Any, first: Study | None) -> Any:
    matrix = as_matrix(given)
    if not (first and first.given.ids and matrix.row_ids):
        return matrix
    positions(first.given.ids, matrix.row_ids, "its rows")  # names those that it lacks
    return matrix.select(first.given.ids)


def _check_order(name: str, named: Study, first: Study) -> None:
    """Objects without IDs are matched by position, which labels with IDs may contradict."""
    if not np.array_equal(named.codes, first.codes):
        raise InputError(
            f"{name} has its IDs in another order than the labels, and the other candidates have "
            "no IDs. Give IDs to all of them, or put all in one order."
        )


def _mixed(studies: list[Study]) -> Study:
    """The study of all candidates as a stack of matrices, each measure in its first variant."""
    first, parts = studies[0], [study.whole.proximities for study in studies]
    n, known = len(first.codes), parts[0]
    # What is far differs between the candidates, so it is filled in beforehand.
    rows = [part.own_rows(0) if part.channels[0].far is None else _filled(part) for part in parts]
    stack = Whole.like(
        known,
        source=Layout(n, known.ids, np.arange(n), (None,) * len(parts)),
        kinds={k: part.channels[0].kind for k, part in enumerate(parts)},
        objects=None,
        blocks={k: Block(block.forward) for k, block in enumerate(rows)},
    )
    mix = copy.copy(first)
    mix.whole, mix.shares = replace(first.whole, proximities=stack), True
    mix.all_rows = dict(enumerate(rows))
    return mix


def _filled(proximities: Proximities) -> Block:
    return restore_training_rows(
        np.asarray(proximities.squares[0].forward), proximities.channels[0]
    )


def _negative_fraction(proximities: Proximities) -> float:
    chosen = np.sort(np.random.default_rng(0).permutation(len(proximities.columns))[:SPECTRUM])
    part = {0: proximities.squares[0].take(chosen, chosen).dense()}
    values = View(normalize=False).apply(part, proximities.channels)
    similar = proximities.channels[0].kind == SIMILARITY
    matrix = Decomposition(values if similar else -0.5 * np.square(values))
    spectrum = np.linalg.eigvalsh(matrix.centered)
    return float(np.abs(spectrum[spectrum < -matrix.noise]).sum() / np.abs(spectrum).sum())
