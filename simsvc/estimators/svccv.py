"""The support vector classifier that chooses its own recipes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from similarities.names import as_measure
from simsvc.errors import InputError
from simsvc.estimators.classifier import ProximityClassifier
from simsvc.estimators.options import as_seed, check_options
from simsvc.model.calibration import Calibration, fit_calibration
from simsvc.model.model import MeasuredRows
from simsvc.model.recipe import Recipe, Settings, Workbench
from simsvc.model.train import fit_recipes
from simsvc.model.training_set import TrainingSet, is_precomputed, read_objects
from simsvc.proximities.cleaning import warn_of_asymmetry
from simsvc.proximities.labels import align
from simsvc.proximities.layout import GivenRows
from simsvc.proximities.pick import read_training_set
from simsvc.search.candidates import Grid, Variant, candidates, vary
from simsvc.search.folds import make_folds, make_splits
from simsvc.search.judges import Judge
from simsvc.search.race import Standings, minimize_risk, race
from simsvc.search.results import cast_votes, measure_weights, parameters, results_table, summarize

# Asymmetry in fewer than this share of the pairs looks like typos, not like a directed measure.
STRAY_PAIRS = 0.2


class SimilaritySVCCV(ProximityClassifier):
    """A classifier from proximities that needs no parameter chosen by hand.

    It cross-validates ways to symmetrize, convert and repair, with widths, values of C and the
    parameters that the measure leaves open, and combines the good candidates by a weighted vote.

    Parameters
    ----------
    measure : "precomputed", Measure, name, function, or a list of measures
        Precomputed input may be a stack, n × n × k, or a list of matrices.
    kind, missing, normalize, landmarks, tol, class_weight, check_rows, n_jobs, random_state
        As in :class:`SimilaritySVC`.
    cv : int, splitter or list of splits
        A number of stratified folds; small sets are split up to three times over.
    scoring : str or callable, optional
        A scikit-learn scorer, applied to the held-out objects of all folds together.
    criterion : {"cv", "srm"}
        "srm" takes the one candidate with the lowest VC risk bound. It needs no folds, is less
        accurate, and gives no probabilities.
    combine : bool
        False keeps the single best candidate.
    symmetrize, conversion, gamma, repair, C, loss : "auto", a value or a list of values
        What to try. The values mean what they do in :class:`SimilaritySVC`.

    Attributes
    ----------
    summary_ : str
        What was chosen, in words.
    cv_results_ : dict of columns, with a row for each candidate
    best_index_, best_params_, best_score_
        The best candidate. Its score is optimistic; :func:`evaluate` gives a fair one.
    measure_weights_ : ndarray
        The share of each measure or matrix in the model.
    classes_, support_, required_objects_, required_ids_, repair_report_
        As in :class:`SimilaritySVC`. The support vectors are those of any candidate with a vote,
        and the report is that of the best one.
    """

    def __init__(
        self,
        measure: Any = "precomputed",
        *,
        kind: str = "auto",
        missing: str = "raise",
        cv: Any = 5,
        scoring: Any = None,
        criterion: str = "cv",
        combine: bool = True,
        symmetrize: Any = "auto",
        normalize: bool = False,
        conversion: Any = "auto",
        gamma: Any = "auto",
        repair: Any = "auto",
        C: Any = "auto",
        loss: Any = "hinge",
        landmarks: Any = None,
        tol: float = 1e-3,
        class_weight: Any = None,
        check_rows: bool = True,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.measure = measure
        self.kind = kind
        self.missing = missing
        self.cv = cv
        self.scoring = scoring
        self.criterion = criterion
        self.combine = combine
        self.symmetrize = symmetrize
        self.normalize = normalize
        self.conversion = conversion
        self.gamma = gamma
        self.repair = repair
        self.C = C
        self.loss = loss
        self.landmarks = landmarks
        self.tol = tol
        self.class_weight = class_weight
        self.check_rows = check_rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then train the good candidates on all objects.

        Objects of one group never fall on both sides of a split.
        """
        return self._fit(self._read(X, y, sample_weight), groups)

    @available_if(lambda self: self.criterion == "cv")
    def predict_proba(
        self, X: Any, *, reverse: Any = None, self_similarity: Any = None
    ) -> np.ndarray:
        """The probability of each class, calibrated on out-of-fold decisions.

        The most probable class is the one that :meth:`predict` gives.
        """
        logits = self._logits(self._rows(X, reverse, self_similarity))
        return self._calibration.probabilities(logits)

    def _logits(self, rows: GivenRows | MeasuredRows) -> np.ndarray:
        k = len(self.classes_)
        return np.concatenate([self._calibration.logits(d, k) for d in self._decisions(rows)])

    def _combine(self, decisions: np.ndarray) -> np.ndarray:
        k = len(self.classes_)
        return decisions[:, 0] if k == 2 else self._calibration.logits(decisions, k)

    def _settings(self) -> Settings:
        seed = as_seed(self.random_state)
        return Settings(self.missing, self.normalize, "smo", self.tol, self.n_jobs, seed)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        options = self.get_params(deep=False)
        grid = Grid.read(options)
        others = {name: value for name, value in options.items() if not hasattr(grid, name)}
        check_options(others, criterion=("cv", "srm"), combine=(True, False))
        Judge(self.scoring, 0)  # refuses an unknown scorer before any proximity is computed
        if self.criterion == "srm" and "none" in (grid.repair or ()):
            raise InputError("The VC bound needs a PSD kernel. Leave out repair='none'.")
        measure = self.measure
        if not is_precomputed(measure):
            given = list(
                map(as_measure, measure if isinstance(measure, list | tuple) else [measure])
            )
            if not given:
                raise InputError("The list of measures is empty. Give at least one.")
            measure, self._offered = vary(given, read_objects(X, given)[0])
        training = read_training_set(
            measure,
            X,
            y,
            self._settings(),
            kind=self.kind,
            landmarks=self.landmarks,
            class_weight=self.class_weight,
            sample_weight=sample_weight,
        )
        if is_precomputed(measure):
            self._offered = [Variant(k, {}) for k in training.blocks]
        return training

    def _fit(self, training: TrainingSet, groups: Any = None) -> Self:
        grid, bench = Grid.read(self.get_params(deep=False)), Workbench(training, self._settings())
        n = len(training.columns)
        for findings in bench.findings.values():
            if grid.symmetrize is None and findings.asymmetry.pairs < STRAY_PAIRS * n * (n - 1) / 2:
                warn_of_asymmetry(findings.asymmetry, n, "are combined as the search finds best")
        recipes = candidates(grid, bench.channels, self._offered)
        standings = self._compare(bench, recipes, groups)
        votes = cast_votes(standings.lags, self.combine and standings.calibration_rows is not None)
        calibration = _calibrate(standings, votes, training)
        voters = [replace(r, vote=float(v)) for r, v in zip(recipes, votes, strict=True) if v]
        self._train(bench, voters)
        # Not before, so that a fit that fails or is interrupted leaves the old model whole.
        self._calibration, self._variants = calibration, self._offered

        self.best_index_ = best = int(votes.argmax())
        standings.Cs[best] = self._leading_C
        params = [
            parameters(*pair, self._variants) for pair in zip(recipes, standings.Cs, strict=True)
        ]
        self.cv_results_ = results_table(params, recipes, standings, votes)
        self.best_params_, self.best_score_ = params[best], float(standings.scores[best])
        self.measure_weights_ = measure_weights(self._recipes, self._variants)
        self.summary_ = summarize(
            self.cv_results_,
            best,
            dict(zip(self._measure_names(), self.measure_weights_, strict=True)),
            directed=any(channel.directed for channel in bench.channels.values()),
            scoring=self.scoring
            if isinstance(self.scoring, str)
            else "score"
            if self.scoring
            else "accuracy",
        )
        return self

    def _compare(self, bench: Workbench, recipes: Sequence[Recipe], groups: Any) -> Standings:
        if self.criterion == "srm":
            return minimize_risk(bench, recipes)
        training, seed = bench.training, bench.settings.seed
        groups = None if groups is None else np.asarray(align(groups, training.ids, "groups"))
        splits = make_splits(self.cv, training.codes, groups, seed)
        judge = Judge(self.scoring, seed)
        # With one object in each class nothing can be held out, and only the bound can choose.
        standings = race(bench, recipes, make_folds(bench, splits), len(splits), judge)
        if standings is None and np.bincount(training.codes).max() > 2:
            raise InputError(
                "No split leaves two classes to train on and something to hold out. Choose other "
                "groups or another cv."
            )
        return standings or minimize_risk(bench, recipes)

    def _train(self, bench: Workbench, recipes: Sequence[Recipe], start: Any = None) -> Self:
        fit = fit_recipes(bench, recipes, start)
        self._adopt(fit, bench.training)
        self._leading_C = fit.C
        return self

    def _measure_names(self) -> list[str]:
        if isinstance(self.measure, list | tuple):
            return [f"measure {k}: {as_measure(m)!r}" for k, m in enumerate(self.measure)]
        return [f"matrix {k}" for k in range(len(self.measure_weights_))]


def _calibrate(standings: Standings, votes: np.ndarray, training: TrainingSet) -> Calibration:
    rows = standings.calibration_rows
    if rows is None:
        return Calibration()
    voters = np.flatnonzero(votes).tolist()
    decisions = np.sum([votes[i] * standings.decisions[i] for i in voters], axis=0)
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows] + 1e-12
    k = len(training.classes)
    return fit_calibration(decisions, training.codes[rows], weights, k, len(set(rows)))
