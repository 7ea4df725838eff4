"""The support vector classifier that chooses its own recipes."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from simsvc.estimators.classifier import ProximityClassifier
from simsvc.estimators.training import read_grid, read_training_set
from simsvc.model.train import train
from simsvc.proximities.labels import align
from simsvc.search.folds import group_codes
from simsvc.search.results import Results
from simsvc.search.run import search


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
        missing: str | float = "raise",
        cv: Any = 5,
        scoring: Any = None,
        criterion: str = "cv",
        combine: bool = True,
        symmetrize: Any = "auto",
        normalize: Any = "auto",
        conversion: Any = "auto",
        gamma: Any = "auto",
        repair: Any = "auto",
        C: Any = "auto",
        loss: Any = ("hinge", "least_squares"),
        landmarks: Any = None,
        tol: float = 1e-3,
        class_weight: Any = None,
        check_rows: bool = True,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        cache: str | os.PathLike[str] | None = None,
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
        self.cache = cache

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then train the good candidates on all objects.

        Objects of one group never fall on both sides of a split.
        """
        options = self.get_params(deep=False)
        training = read_training_set(options, X, y, sample_weight)
        if groups is not None:
            training = replace(
                training, groups=group_codes(align(groups, training.proximities.ids, "groups"))
            )
        found = search(
            training, read_grid(options), self.cv, self.scoring, self.criterion, self.combine
        )
        model = train(training, found.voters, found.calibration)
        results = Results(found, training, model, self.scoring)
        table, best = results.table(), results.best
        self.model_, self.cv_results_, self.best_index_ = model, table, best
        self.best_params_, self.best_score_ = (
            table["params"][best],
            float(table["mean_test_score"][best]),
        )
        self.measure_weights_, self.summary_ = results.measure_weights(), results.summary()
        return self

    @available_if(lambda self: self.criterion == "cv")
    def predict_proba(
        self, X: Any, *, reverse: Any = None, self_similarity: Any = None
    ) -> np.ndarray:
        """The probability of each class, calibrated on out-of-fold decisions.

        The most probable class is the one that :meth:`predict` gives.
        """
        rows = self._rows(X, reverse, self_similarity)
        return self.model_.probabilities(rows)
