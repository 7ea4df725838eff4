"""The support vector classifier with one fixed recipe."""

from collections.abc import Sequence
from typing import Any, Self

from simsvc.errors import InputError
from simsvc.estimators.classifier import ProximityClassifier
from simsvc.estimators.options import as_seed, check_options
from simsvc.kernels.figures import check_ridge
from simsvc.kernels.views import View
from simsvc.model.recipe import Recipe, Settings, Workbench
from simsvc.model.train import Fit, fit_recipes
from simsvc.model.training_set import TrainingSet
from simsvc.proximities.cleaning import warn_of_asymmetry
from simsvc.proximities.kind import DISSIMILARITY
from simsvc.proximities.memory import REPAIR_COPIES, cache_bytes, check_classes
from simsvc.proximities.on_demand import OnDemandBench, is_kernel, reads_rows, skips_matrix
from simsvc.proximities.pick import read_training_set, with_matrices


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

    def __init__(
        self,
        measure: Any = "precomputed",
        *,
        kind: str = "auto",
        missing: str = "raise",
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a matrix or on objects. A Series of labels or weights is matched by ID."""
        return self._fit(self._read(X, y, sample_weight))

    def _settings(self) -> Settings:
        seed = as_seed(self.random_state)
        return Settings(self.missing, self.normalize, self.solver, self.tol, self.n_jobs, seed)

    def _read(self, X: Any, y: Any, sample_weight: Any, on_demand: bool = True) -> TrainingSet:
        check_options(vars(self))
        if isinstance(self.measure, list | tuple):
            raise InputError("SimilaritySVC takes one measure. SimilaritySVCCV takes a list.")
        training = read_training_set(
            self.measure,
            X,
            y,
            self._settings(),
            kind=self.kind,
            landmarks=self.landmarks,
            class_weight=self.class_weight,
            sample_weight=sample_weight,
            whole=False,
        )
        if len(training.kinds) > 1:
            raise InputError(
                f"This is a stack of {len(training.kinds)} matrices. SimilaritySVC takes one; "
                "SimilaritySVCCV takes a stack."
            )
        return training if training.landmarks is not None else self._hold(training, on_demand)

    def _hold(self, training: TrainingSet, on_demand: bool) -> TrainingSet:
        """Form the whole matrix, unless its rows are better computed on demand."""
        copies = self._working_copies(training, on_demand)
        return training if copies is None else with_matrices(training, self._settings(), copies)

    def _working_copies(
        self, training: TrainingSet, on_demand: bool = True, sparse: bool = True
    ) -> int | None:
        """How many copies of the matrix training makes, or None if it does without the matrix.

        ``sparse`` says that few of the objects are expected to become support vectors.
        """
        recipe, measure = self._recipe(), training.measures.get(0)
        kernel = measure is not None and is_kernel(measure, training.kinds[0], recipe)
        plain = self.missing == "raise"
        possible = on_demand and kernel and plain and self.solver == "smo"
        if possible and skips_matrix(training, cache_bytes(self.cache_size), sparse):
            check_classes(training)
            return None
        if plain and (kernel or self.repair == "none"):
            converts = self.conversion not in ("auto", "identity")
            copies = (converts or training.kinds[0] == DISSIMILARITY) + self.normalize
        else:
            copies = REPAIR_COPIES
        return copies

    def _fit(self, training: TrainingSet) -> Self:
        bench = Workbench(training, self._settings())
        if self.symmetrize == "auto" and bench.findings:
            warn_of_asymmetry(bench.findings[0].asymmetry, len(training.columns))
        return self._train(bench, [self._recipe()])

    def _recipe(self) -> Recipe:
        view = View("mean" if self.symmetrize == "auto" else self.symmetrize)
        return Recipe(view, self.conversion, self.gamma, self.repair, self.C, self.loss)

    def _train(self, bench: Workbench, recipes: Sequence[Recipe], start: Any = None) -> Self:
        budget = cache_bytes(self.cache_size)
        if not bench.training.blocks or reads_rows(bench, recipes[0], budget):
            bench = OnDemandBench(bench, budget)
        fit = fit_recipes(bench, recipes, start)
        check_ridge(fit.report, self.max_epsilon)
        self._adopt(fit, bench.training)
        return self

    def _adopt(self, fit: Fit, training: TrainingSet) -> None:
        super()._adopt(fit, training)
        self.dual_coef_ = fit.machines.coef.tocsr()[fit.support].toarray().T
        self.intercept_ = fit.machines.intercept
        self.objective_ = fit.machines.objective
        self.n_iter_ = fit.machines.n_iter
