"""From the standings of a search to votes, a table and a summary in words."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from similarities.names import as_measure
from simsvc.kernels.conversions import CONVERSIONS, Laplacian
from simsvc.model.model import Model
from simsvc.model.recipe import Recipe
from simsvc.proximities.source import Variant
from simsvc.search.race import Standings
from simsvc.search.run import Found


class Results:
    """What a search reports about itself."""

    def __init__(self, found: Found, model: Model, scoring: Any) -> None:
        self.model, self.best = model, int(found.votes.argmax())
        self.scoring = scoring if isinstance(scoring, str) else "score" if scoring else "accuracy"
        Cs, variants = found.standings.Cs.copy(), model.source.variants
        Cs[self.best] = model.recipes[0].absolute_C
        params = [parameters(*pair, variants) for pair in zip(found.recipes, Cs, strict=True)]
        self.table = results_table(params, found.recipes, found.standings, found.votes)
        self.measure_weights = measure_weights(model.recipes, variants)

    def summary(self) -> str:
        given = self.model.source.given
        names = [f"matrix {k}" for k in range(len(self.measure_weights))]
        if isinstance(given, list | tuple):
            names = [f"measure {k}: {as_measure(m)!r}" for k, m in enumerate(given)]
        weights = dict(zip(names, self.measure_weights, strict=True))
        directed = any(channel.directed for channel in self.model.channels.values())
        return summarize(self.table, self.best, weights, directed=directed, scoring=self.scoring)


def parameters(recipe: Recipe, C: float, variants: Sequence[Variant]) -> dict[str, Any]:
    """A candidate in the terms of SimilaritySVC; with several measures, also which it takes."""
    view = recipe.family.view
    chosen: dict[str, Any] = {}
    if variants[-1].source > 0:
        mix = "learned mix" if view.learn else "even mix"
        chosen["measure"] = mix if len(view.channels) > 1 else variants[view.channels[0]].source
    if len(view.channels) == 1:
        chosen |= {f"measure__{k}": v for k, v in variants[view.channels[0]].parameters.items()}
    return chosen | {
        "symmetrize": view.rule,
        "conversion": recipe.family.conversion,
        "gamma": recipe.family.gamma,
        "repair": recipe.repair,
        "C": float(C),
        "loss": recipe.loss,
    }


def results_table(
    params: list[dict[str, Any]], recipes: Sequence[Recipe], standings: Standings, votes: np.ndarray
) -> dict[str, Any]:
    """The columns of ``cv_results_``."""
    names = dict.fromkeys(name for chosen in params for name in chosen)
    dropped = np.isinf(standings.lags)
    # Those who were dropped come last, by how long they lasted and then by their score.
    behind = np.where(dropped, 1e9 - 1e3 * standings.n_folds - np.tanh(standings.scores), 0)
    return {
        "params": params,
        **{f"param_{n}": np.array([p.get(n) for p in params], dtype=object) for n in names},
        "relative_C": np.array([r.C if r.relative else np.nan for r in recipes]),
        "mean_test_score": standings.scores,
        "std_test_accuracy": standings.spreads,
        "rank_test_score": rankdata(np.where(dropped, behind, standings.lags), "min").astype(int),
        "n_folds": standings.n_folds,
        "vote": votes,
    }


def measure_weights(recipes: Sequence[Recipe], variants: Sequence[Variant]) -> np.ndarray:
    """Each measure's share of the model: its share of each view, times that view's votes."""
    weights = np.zeros(variants[-1].source + 1)
    for recipe in recipes:
        for k, share in zip(recipe.family.view.channels, recipe.family.view.shares, strict=True):
            weights[variants[k].source] += recipe.vote * share
    return weights


def summarize(
    results: Mapping[str, Any],
    best: int,
    weights: Mapping[str, float],
    *,
    directed: bool,
    scoring: str,
) -> str:
    """Say what was tried, what was chosen and how it did."""
    votes, n_folds = results["vote"], int(results["n_folds"].max())
    score = results["mean_test_score"][best]
    if n_folds:
        dropped = np.count_nonzero(results["n_folds"] < n_folds)
        how = f"on {n_folds} folds, and dropped {dropped} early"
        merit = f"error {1 - score:.1%}" if scoring == "accuracy" else f"{scoring} {score:.4g}"
        merit = f"Its cross-validated {merit} is optimistic, as it was picked from many; "
        merit += "evaluate gives a fair figure."
    else:
        how, merit = "by their VC risk bound", f"Its bound on the error is {-score:.2f}"
        merit += ", which is vacuous and serves only to rank." if score <= -0.5 else "."
    voters = np.count_nonzero(votes)
    lines = [
        f"Compared {len(votes)} candidates {how}.",
        f"The best is {_in_words(results['params'][best], directed)}. {merit}",
    ]
    if voters > 1:
        shares: Counter[str] = Counter()
        for i in np.flatnonzero(votes):
            shares[_in_words(results["params"][i] | {"C": None}, directed)] += votes[i]
        lines.append(f"The model combines {voters} candidates. Summed over C, the most weight has:")
        lines += [f"  {share:4.0%}  {words}" for words, share in shares.most_common(5)]
    if len(weights) > 1:
        lines.append("The weights of the measures are:")
        lines += [f"  {weight:4.0%}  {name}" for name, weight in weights.items()]
    return "\n".join(textwrap.fill(line, 100) for line in lines)


def _in_words(chosen: Mapping[str, Any], directed: bool) -> str:
    conversion = chosen["conversion"]
    words = [f"the {conversion} conversion"]
    if CONVERSIONS.get(conversion, Laplacian).gammas:
        words[0] += f" with gamma {chosen['gamma']:g}"
    if not CONVERSIONS.get(conversion, Laplacian).psd:
        words.append(f"repair {chosen['repair']}")
    if directed:
        words.append(f"symmetrized by the {chosen['symmetrize']}")
    if chosen["loss"] != "hinge":
        words.append(f"loss {chosen['loss']}")
    if "measure" in chosen:
        which = chosen["measure"]
        words.append(f"on the {which}" if isinstance(which, str) else f"on measure {which}")
    for name, value in chosen.items():
        if name.startswith("measure__"):
            text = f"{value:.3g}" if isinstance(value, float) else str(value)
            words.append(f"{name.removeprefix('measure__')} {text}")
    if chosen["C"] is not None:
        words.append(f"C {chosen['C']:.3g}")
    return ", ".join(words)
