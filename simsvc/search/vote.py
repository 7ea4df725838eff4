"""From the finalists' held-out outputs to their votes, and to probabilities."""

from dataclasses import dataclass, field, replace

import numpy as np

from simsvc.errors import Wording, warn
from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.model.recipe import Recipe, grouped
from simsvc.model.training_set import TrainingSet
from simsvc.search.candidates import nearest_neighbor
from simsvc.search.confirm import HeldOut
from simsvc.search.judges import Judge
from simsvc.search.screen import Rating

# A candidate, or a family, with less than this share of the largest vote is not worth training.
LEAST_VOTE, LEAST_FAMILY = 0.05, 0.15
# From this many objects on, a vote goes to one C of each kernel and loss.
LARGE = 1000
# The share of the usual recipes, unless they are so many standard errors behind.
USUAL_VOTE, CLEARLY = 0.6, 2.5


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


def vote(
    training: TrainingSet,
    judge: Judge,
    ratings: dict[Recipe, Rating],
    best: list[Recipe],
    usual: list[Recipe],
    held_out: HeldOut,
    combine: bool,
    is_open: bool,
) -> Found:
    """Weigh the finalists ``best``, of which the ``usual`` ones get a share beforehand.

    If the nearest neighbor beats their vote, and the search ``is_open`` to it, it takes over. Not
    from the usual recipes: in tiny classes, holding an object out costs the neighbor the least.
    """
    proximities = training.proximities
    truth = judge.truth(training, held_out.rows)
    costs, scores = judge.rate(held_out.outputs, truth)
    lags = judge.lags(costs, held_out.outputs, truth)
    votes = _votes(best, lags, combine)
    if usual:
        prior = (
            np.isin(np.arange(len(best)), list(map(best.index, usual)))
            * (lags < CLEARLY)
            / len(usual)
        )
        votes = USUAL_VOTE * prior + (1 - USUAL_VOTE * prior.sum()) * votes
    votes = _pooled(best, votes) if len(training) >= LARGE else votes
    combined, leader = np.tensordot(votes, held_out.outputs, 1), int(votes.argmax())
    plain = judge.scorer is None and training.weights is None
    neighbor = held_out.nearest[leader]
    behind = _lead(neighbor != truth.codes, combined.argmax(axis=1) != truth.codes, truth.repeats)
    if (
        plain
        and is_open
        and not usual
        and proximities.can_sample
        and not proximities.fixed_columns
        and behind > 1.5
    ):
        best, votes = [*best, nearest_neighbor(best[leader].family.view)], np.append(0 * votes, 1.0)
        held_out = held_out.with_neighbor(leader)
        combined, (costs, scores) = held_out.outputs[-1], judge.rate(held_out.outputs, truth)
    ratings |= {
        r: Rating(*figures) for r, *figures in zip(best, costs, scores, held_out.Cs, strict=True)
    }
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
        "the nearest neighbor": neighbor,
        "the majority class": np.bincount(training.codes).argmax(),
    }
    errors = {name: guess != truth.codes for name, guess in guesses.items()}
    if plain:
        _warn_of_rivals(errors, truth.repeats)
    return Found(
        ratings, dict(zip(best, votes.tolist(), strict=True)), calibration, held_out, errors
    )


def _votes(recipes: list[Recipe], lags: np.ndarray, combine: bool) -> np.ndarray:
    """Weights exp(−1.5 · lag) that sum to one, or all the weight on the first of the best."""
    votes = np.exp(-1.5 * lags) if combine else 1.0 * (np.arange(len(lags)) == lags.argmin())
    votes[votes < LEAST_VOTE] = 0
    totals = np.zeros_like(votes)
    for family in grouped(range(len(recipes)), lambda i: recipes[i].family):
        totals[family] = votes[family].sum()
    votes[(totals < LEAST_FAMILY * totals.max()) & (votes < 1)] = 0
    return votes / votes.sum()


def _pooled(recipes: list[Recipe], votes: np.ndarray) -> np.ndarray:
    """The votes of each kernel and loss, given to the value of C that has the most."""
    pooled = np.zeros_like(votes)
    for path in grouped(range(len(recipes)), lambda i: replace(recipes[i], C=1.0)):
        pooled[path[votes[path].argmax()]] = votes[path].sum()
    return pooled


def _lead(wrong: np.ndarray, rival_wrong: np.ndarray, repeats: float) -> float:
    """A sign test: by how many standard errors one classifier errs less often than a rival."""
    return float(
        (rival_wrong.sum() - wrong.sum()) / np.sqrt((wrong != rival_wrong).sum() * repeats or 1)
    )


def _warn_of_rivals(errors: dict[str, np.ndarray], repeats: float) -> None:
    ours, *rivals = errors.items()
    for name, theirs in rivals:
        if _lead(theirs, ours[1], repeats) > CLEARLY:
            warn(
                f"In cross-validation {name} errs on {theirs.mean():.1%}, and the model on "
                f"{ours[1].mean():.1%}. Leave any fixed choice to the search, and see what ",
                Wording("simsvc.diagnose", "`simsvc diagnose`"),
                " says of the matrix.",
            )
