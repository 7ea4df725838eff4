"""The support vector classifier with one fixed recipe."""

import os
from typing import Any, Self

from scipy import sparse

from simsvc.estimators.classifier import ProximityClassifier, from_model
from simsvc.estimators.training import fixed_recipe, read_training_set
from simsvc.kernels.figures import check_ridge
from simsvc.model.model import Model
from simsvc.model.records import Dual
from simsvc.model.train import train
from simsvc.model.unpredicted import warn_of_unpredicted
from simsvc.proximities.cleaning import warn_of_asymmetry


def _dual(model: Model) -> Dual:
    assert model.dual is not None
    return model.dual


class SimilaritySVC(ProximityClassifier):
    """A support vector classifier that sees objects only through their pairwise proximities.

    Parameters
    ----------
    measure : "precomputed", Measure, name or function ``f(a, b)``
        With "precomputed", ``fit`` takes training × training objects and ``predict`` takes new
        objects × training objects. Otherwise both take the objects themselves.
    kind, missing, symmetrize, normalize, conversion, gamma, repair, max_epsilon, check_rows
        How proximities become a kernel; see :class:`KernelMap`.
    C : float
        The price of margin errors. ``numpy.inf`` is the hard margin.
    loss : {"hinge", "squared_sum"}
        The penalty is C·Σξ, or the paper's (C/2)(Σξ)².
    solver : {"smo", "cvxopt"}
    landmarks : int or sequence, optional
        Compare objects only with this many of them, or with these (positions or IDs), which
        makes time and memory linear in the number of objects. A precomputed matrix may then be
        objects × landmarks.
    cache_size : float
        Megabytes of kernel values to hold, for a PSD measure or for a memory-mapped kernel with
        ``repair="none"``. A larger matrix is not formed; its rows are taken on demand.
    tol : float
        The largest violation of the optimality conditions that is accepted.
    class_weight : dict or "balanced", optional
        Factors on C.
    n_jobs : int
    random_state : int

    Attributes
    ----------
    classes_ : ndarray
    support_ : ndarray
        The positions of the support vectors, in ascending order.
    required_objects_, required_ids_ : ndarray; tuple or None
        The training objects that prediction needs, by position and by ID. After a clip or a
        flip these are all of them.
    repair_report_ : RepairReport
    dual_coef_, intercept_ : ndarray of shape (n_pairs, n_support) and (n_pairs,)
        The signed weights α·y and the offset for the repaired kernel. There is a row for each
        pair of classes, in the order of ``numpy.triu_indices``; positive favors the second.
    objective_, n_iter_ : ndarray of shape (n_pairs,)
        The dual objective, and the solver's steps.
    """

    dual_coef_ = from_model(lambda model: sparse.csr_array(_dual(model).coef).toarray())
    intercept_ = from_model(lambda model: _dual(model).intercept)
    objective_ = from_model(lambda model: _dual(model).objective)
    n_iter_ = from_model(lambda model: _dual(model).n_iter)

    def __init__(
        self,
        measure: Any = "precomputed",
        *,
        kind: str = "auto",
        missing: str | float = "raise",
        symmetrize: str = "auto",
        normalize: bool = False,
        conversion: str = "auto",
        gamma: float = 1.0,
        repair: str = "clip",
        max_epsilon: float | None = None,
        C: float = 1.0,
        loss: str = "hinge",
        solver: str = "smo",
        landmarks: Any = None,
        cache_size: float = 2000,
        tol: float = 1e-3,
        class_weight: Any = None,
        check_rows: bool = True,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        multiclass: str = "ovo",
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self.measure = measure
        self.kind = kind
        self.missing = missing
        self.symmetrize = symmetrize
        self.normalize = normalize
        self.conversion = conversion
        self.gamma = gamma
        self.repair = repair
        self.max_epsilon = max_epsilon
        self.C = C
        self.loss = loss
        self.solver = solver
        self.landmarks = landmarks
        self.cache_size = cache_size
        self.tol = tol
        self.class_weight = class_weight
        self.check_rows = check_rows
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.multiclass = multiclass
        self.cache = cache

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a matrix or on objects. A Series of labels or weights is matched by ID."""
        options = self.get_params(deep=False)
        training = read_training_set(options, X, y, sample_weight)
        if self.symmetrize == "auto":
            for cleaned in training.proximities.cleaned.values():
                warn_of_asymmetry(cleaned)
        model = train(training, [fixed_recipe(options)])
        check_ridge(model.report, self.max_epsilon)
        warn_of_unpredicted(model, training)
        self.model_ = model
        return self
