"""The search: screen all candidates, confirm the best on folds, and let those vote."""

import numbers
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from similarities.runtime.progress import Progress
from simsvc.errors import InputError, Option, Wording, warn
from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.model.recipe import Recipe, grouped
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.cleaning import warn_of_asymmetry
from simsvc.search.candidates import Grid, best_pair, candidates, without_evidence
from simsvc.search.confirm import HeldOut, confirm
from simsvc.search.folds import Split, make_folds, make_splits
from simsvc.search.judges import Judge
from simsvc.search.risk import rate_by_risk
from simsvc.search.screen import FAMILIES, Rating, finalists, ranking, screen

# Asymmetry in fewer than this share of the pairs looks like typos, not like a directed measure.
STRAY_PAIRS = 0.2
# A candidate, or a family, with less than this share of the largest vote is not worth training.
LEAST_VOTE, LEAST_FAMILY = 0.05, 0.15
# A large set takes only as many of its own folds as hold out this many objects.
PLENTY = 400
# From this many objects on, half of that will do, and a vote goes to one C of each kernel and loss.
LARGE = 1000
# Folds say little about classes of up to this size. There the recipes for no evidence at all get
# this share of the votes, unless they are so many standard errors behind.
TINY, USUAL_VOTE, CLEARLY = 3, 0.6, 2.5


@dataclass(frozen=True, eq=False)
class Found:
    """The outcome of a search.

    Attributes
    ----------
    ratings : of all candidates; those of the finalists are from the folds
    votes : of the finalists, summing to one
    held_out : the finalists' outputs, if there were folds
    errors : which held-out objects the model and its plain rivals got wrong
    """

    ratings: dict[Recipe, Rating]
    votes: dict[Recipe, float]
    calibration: Calibration | None = None
    held_out: HeldOut | None = None
    errors: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def voters(self) -> list[Recipe]:
        return [replace(recipe, vote=vote) for recipe, vote in self.votes.items() if vote]


def search(
    training: TrainingSet, grid: Grid, cv: Any, scoring: Any, criterion: str, combine: bool
) -> Found:
    proximities = training.proximities
    n, seed = len(proximities.columns), proximities.cleaning.seed
    for cleaned in proximities.cleaned.values():
        if (
            grid.symmetrize is None
            and cleaned.findings.asymmetry.pairs < STRAY_PAIRS * n * (n - 1) / 2
        ):
            warn_of_asymmetry(cleaned, "are combined as the search finds best")
    if criterion == "srm":
        ratings = rate_by_risk(training, candidates(grid, training, bounded=True))
        return Found(ratings, {ranking(ratings)[0]: 1.0})

    groups = training.groups
    splits, own = make_splits(cv, training.codes, groups, seed), isinstance(cv, numbers.Integral)
    splits = [(a, b) for a, b in splits if np.isin(training.codes[b], training.codes[a]).any()]
    if not splits:
        if groups is None and np.bincount(training.codes).max() > 2:
            raise InputError(
                "No split holds out an object of a class that it trains on. Choose another ",
                Option("cv"),
                ".",
            )
        return _without_folds(grid, training, combine)
    judge, recipes = Judge(scoring, seed), candidates(grid, training)
    splits = _enough(splits, len(training)) if own else splits
    in_folds = replace(training, proximities=proximities.for_folds())
    n_families = len({recipe.family for recipe in recipes})
    with Progress("Search", n_families + len(splits) * FAMILIES, "kernels") as progress:
        ratings: dict[Recipe, Rating] = {}
        if proximities.can_sample:
            rate = partial(screen, training, in_folds, judge, None if own else splits, progress)
            ratings = rate(recipes)
            if pair := best_pair(ranking(ratings), proximities.source.variants):
                ratings |= rate(candidates(grid, training, views=pair))
        best = finalists(ratings, grid.repair is not None, grid.C is not None) or recipes
        tiny = combine and grid.is_open and np.median(np.bincount(training.codes)) <= TINY
        usual = without_evidence(grid, training) if tiny else []
        best = list(dict.fromkeys([*best, *usual]))
        used = {k: proximities.channels[k] for recipe in best for k in recipe.family.view.channels}
        in_folds = replace(in_folds, proximities=in_folds.proximities.keep(used))
        held_out = confirm(training, best, make_folds(in_folds, splits), progress)
    if held_out is None:
        return _without_folds(grid, training, combine)

    truth = judge.truth(training, held_out.rows)
    costs, scores = judge.rate(held_out.outputs, truth)
    ratings |= {
        r: Rating(*figures) for r, *figures in zip(best, costs, scores, held_out.Cs, strict=True)
    }
    lags = judge.lags(costs, held_out.outputs, truth)
    votes = _votes(best, lags, combine)
    if usual:
        prior = (
            np.array([recipe in usual for recipe in best])
            * (lags < CLEARLY)
            * USUAL_VOTE
            / len(usual)
        )
        votes = prior + (1 - prior.sum()) * votes
    votes = _pooled(best, votes) if len(training) >= LARGE else votes
    combined = np.tensordot(votes, held_out.outputs, 1)
    weights = (
        np.ones(len(combined))
        if training.weights is None
        else training.weights[held_out.rows] + 1e-12
    )
    # Offsets move the boundary to where the weights want it. Otherwise it was judged where it is.
    with_offsets = training.weights is not None or not judge.minds_threshold(combined, truth)
    calibration = fit_calibration(
        combined, truth.codes, weights, len(set(held_out.rows.tolist())), with_offsets
    )
    logits = calibration.slope / 2 * combined + (
        0 if calibration.offsets is None else calibration.offsets
    )
    guesses = {
        "the model": logits.argmax(axis=1),
        "the nearest neighbor": held_out.nearest[votes.argmax()],
        "the majority class": np.bincount(training.codes).argmax(),
    }
    errors = {name: guess != truth.codes for name, guess in guesses.items()}
    if judge.scorer is None and training.weights is None:
        _warn_of_rivals(errors, truth.repeats)
    return Found(
        ratings, dict(zip(best, votes.tolist(), strict=True)), calibration, held_out, errors
    )


def _enough(splits: list[Split], n: int) -> list[Split]:
    held = np.cumsum([len(test) for _, test in splits])
    return splits[: held.searchsorted(PLENTY if n < LARGE else PLENTY // 2) + 1]


def _without_folds(grid: Grid, training: TrainingSet, combine: bool) -> Found:
    warn(
        "No object can be held out while its class is trained on, as with one object or one group "
        "in each class. So a fixed recipe is used, and its probabilities are not calibrated."
    )
    recipes = without_evidence(grid, training)[: None if combine else 1]
    ratings = {recipe: Rating(np.nan, np.nan, np.nan) for recipe in recipes}
    return Found(
        ratings,
        dict.fromkeys(recipes, 1 / len(recipes)),
        Calibration.default(len(training.scheme.classes)),
    )


def _votes(recipes: list[Recipe], lags: np.ndarray, combine: bool) -> np.ndarray:
    """Weights exp(−1.5 · lag) that sum to one, or all the weight on the first of the best."""
    votes = np.exp(-1.5 * lags) if combine else 1.0 * (np.arange(len(lags)) == lags.argmin())
    votes[votes < LEAST_VOTE] = 0
    totals = np.array([[a.family == b.family for a in recipes] for b in recipes]) @ votes
    votes[(totals < LEAST_FAMILY * totals.max()) & (votes < 1)] = 0
    return votes / votes.sum()


def _pooled(recipes: list[Recipe], votes: np.ndarray) -> np.ndarray:
    """The votes of each kernel and loss, given to the value of C that has the most."""
    pooled = np.zeros_like(votes)
    for path in grouped(range(len(recipes)), lambda i: replace(recipes[i], C=1.0)):
        pooled[path[votes[path].argmax()]] = votes[path].sum()
    return pooled


def _warn_of_rivals(errors: dict[str, np.ndarray], repeats: float) -> None:
    """A sign test on the objects about which the model and a rival disagree."""
    ours, *rivals = errors.items()
    for name, theirs in rivals:
        lead, disputed = ours[1].sum() - theirs.sum(), (ours[1] != theirs).sum()
        if lead > 2.5 * np.sqrt(disputed * repeats):
            warn(
                f"In cross-validation {name} errs on {theirs.mean():.1%}, and the model on "
                f"{ours[1].mean():.1%}. Leave more choices to the search, and see what ",
                Wording("simsvc.diagnose", "`simsvc diagnose`"),
                " says of the matrix.",
            )
