"""``evaluate``: repeated, nested cross-validation, beside simple rivals."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from similarities.matrix import MatrixLike
from similarities.names import MeasureLike
from similarities.objects import Objects
from simsvc.errors import InputError
from simsvc.estimators.options import as_seed
from simsvc.estimators.svccv import SimilaritySVCCV
from simsvc.evaluation import tables, words
from simsvc.evaluation.contest import OURS, Contest
from simsvc.evaluation.design import Design, check_count, number_groups
from simsvc.evaluation.permutation import permutation_test
from simsvc.evaluation.result import Evaluation
from simsvc.evaluation.scores import Scoring, estimate_all, read_scoring
from simsvc.evaluation.study import Study
from simsvc.proximities.pick import is_precomputed


def evaluate(
    X: MatrixLike | Objects,
    y: ArrayLike,
    measure: MeasureLike | list[MeasureLike] = "precomputed",
    *,
    estimator: BaseEstimator | None = None,
    kind: str = "auto",
    missing: str | float = "raise",
    cv: Any = 5,
    repeats: int = 2,
    groups: ArrayLike | None = None,
    n_jobs: int | None = -1,
    random_state: int | np.random.RandomState | None = 0,
    scoring: Scoring = None,
    permutations: int = 0,
    per_class: int | None = None,
) -> Evaluation:
    """Estimate how well new objects are classified, with the search repeated inside each split.

    Parameters
    ----------
    X : matrix, or objects
        As for ``fit``. Held-out objects are compared with training objects in both directions.
    y : sequence
        The labels. A Series or a dict is matched by ID.
    measure : "precomputed", Measure, name, function, or a list of measures
        As for :class:`SimilaritySVCCV`.
    estimator : classifier of this package, optional
        What to evaluate instead of the default search. It brings its own measure, kind and missing.
    kind : {"auto", "similarity", "dissimilarity"}
    missing : {"raise", "complete", "far"} or float
        What becomes of absent pairs, as for :class:`SimilaritySVCCV`.
    cv : int, splitter or list of splits
        A number of stratified folds. The only member of a class is never held out.
    repeats : int
        How often the folds, or the objects of ``per_class``, are drawn. A splitter is used once.
    groups : sequence, optional
        Objects of one group never fall on both sides of a split, in the search either, and count
        as one in the intervals and the permutations.
    n_jobs : int
        The cores to use.
    random_state : int
        Draws the splits and the permutations.
    scoring : str, callable, list of names or dict, optional
        Scorers of scikit-learn, applied to the held-out objects of all splits together. The first
        decides the finding. By default accuracy, after balanced accuracy and AUC if the classes
        are unequal. It does not steer the search; the estimator's own ``scoring`` does.
    permutations : int
        How often the labels are shuffled for ``p_value``.
    per_class : int, optional
        Train on this many objects a class and test on the rest, in place of folds.

    Returns
    -------
    Evaluation

    References
    ----------
    Ojala and Garriga (2010), Permutation tests for studying classifier performance, JMLR 11.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from simsvc import SimilaritySVC
    >>> flowers, species = load_iris(return_X_y=True)
    >>> result = evaluate(flowers, species, estimator=SimilaritySVC("chebyshev"), permutations=99)
    >>> result.error < 0.1, round(result.p_value, 2)
    (True, 0.01)
    """
    check_count("permutations", permutations, 0)
    seed = as_seed(random_state)
    if estimator is None:
        estimator = SimilaritySVCCV(measure, kind=kind, missing=missing, random_state=seed)
    elif not is_precomputed(measure) or (kind, missing) != ("auto", "raise"):
        raise InputError("Give measure, kind and missing to the estimator, not beside it.")
    study = Study(estimator, X, y, n_jobs)
    numbers = number_groups(groups, len(study.codes), study.given.ids)
    design = Design.read(cv, repeats, per_class, numbers, seed)
    contest = Contest(study, design, design.checked_splits(study.codes))
    scorers = read_scoring(scoring, contest.tested, hasattr(estimator, "predict_proba"))

    study.prepare(contest.splits)
    (outputs, nearest, report), tested = contest.run(), contest.tested
    estimates = {name: estimate_all(scorers, each, tested) for name, each in outputs.items()}
    lead, ours, test = next(iter(scorers)), outputs[OURS], None
    doubts = tuple(words.notes(contest, ours.predicted, nearest))
    if permutations:
        test = permutation_test(study, design, lead, scorers[lead], permutations)

    wrong = pd.DataFrame({name: each.predicted != tested.codes for name, each in outputs.items()})
    split_errors = wrong.groupby(tested.splits).mean()
    predictions, often_wrong = tables.object_tables(ours, nearest, tested, study.codes, study.ids)
    return Evaluation(
        float(wrong[OURS].mean()),
        float(split_errors[OURS].std(ddof=0)),
        {name: float(wrong[name].mean()) for name in outputs if name != OURS},
        split_errors,
        tables.confusion_table(ours, tested),
        often_wrong,
        tables.score_table(estimates),
        predictions,
        tables.class_table(ours, tested, study.codes),
        test,
        words.finding(estimates, lead, test),
        words.methods(contest, test),
        doubts,
        report,
        (ours, tested),
    )
