"""The search: from a grid to votes and a calibration."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simsvc.errors import InputError
from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.model.recipe import Recipe
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.cleaning import warn_of_asymmetry
from simsvc.proximities.labels import align
from simsvc.search.candidates import Grid, candidates
from simsvc.search.folds import make_folds, make_splits
from simsvc.search.judges import Judge
from simsvc.search.race import Standings, minimize_risk, race

# Asymmetry in fewer than this share of the pairs looks like typos, not like a directed measure.
STRAY_PAIRS = 0.2
# A vote below this share of the largest is not worth training.
LEAST_VOTE = 0.02


class Found(NamedTuple):
    """The candidates, how they did, and their votes."""

    recipes: list[Recipe]
    standings: Standings
    votes: np.ndarray
    calibration: Calibration

    @property
    def voters(self) -> list[Recipe]:
        return [
            replace(r, vote=float(v)) for r, v in zip(self.recipes, self.votes, strict=True) if v
        ]


def search(
    training: TrainingSet,
    grid: Grid,
    cv: Any,
    scoring: Any,
    criterion: str,
    combine: bool,
    groups: Any,
) -> Found:
    proximities = training.proximities
    for cleaned in proximities.cleaned.values():
        n, findings = len(proximities.columns), cleaned.findings
        if grid.symmetrize is None and findings.asymmetry.pairs < STRAY_PAIRS * n * (n - 1) / 2:
            warn_of_asymmetry(cleaned, "are combined as the search finds best")
    recipes = candidates(grid, proximities.channels, proximities.source.variants)
    standings = None
    if criterion == "cv":
        seed = proximities.cleaning.seed
        groups = None if groups is None else np.asarray(align(groups, proximities.ids, "groups"))
        splits = make_splits(cv, training.codes, groups, seed)
        standings = race(
            training, recipes, make_folds(training, splits), len(splits), Judge(scoring, seed)
        )
        if standings is None and np.bincount(training.codes).max() > 2:
            raise InputError(
                "No split leaves two classes to train on and something to hold out. Choose other "
                "groups or another cv."
            )
    standings = standings or minimize_risk(training, recipes)
    lags, rows = standings.lags, standings.calibration_rows
    # Weights exp(−1.5 · lag) that sum to one, or all the weight on the first of the best.
    votes = (
        np.exp(-1.5 * lags)
        if combine and rows is not None
        else 1.0 * (np.arange(len(lags)) == lags.argmin())
    )
    votes[votes < LEAST_VOTE] = 0
    votes /= votes.sum()
    if rows is None:
        return Found(recipes, standings, votes, Calibration())
    decisions = np.sum(
        [votes[i] * standings.decisions[i] for i in np.flatnonzero(votes).tolist()], axis=0
    )
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows] + 1e-12
    calibration = fit_calibration(
        training.scheme, decisions, training.codes[rows], weights, len(set(rows))
    )
    return Found(recipes, standings, votes, calibration)
