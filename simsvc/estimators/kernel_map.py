"""KernelMap, the scikit-learn face of cleaning, converting and repairing one matrix."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from similarities.matrix import ProximityMatrix
from simsvc.errors import InputError
from simsvc.estimators.options import as_seed, check_options
from simsvc.kernels.conversions import fit_conversion
from simsvc.kernels.figures import check_ridge, describe
from simsvc.kernels.repairs import repairer_for
from simsvc.kernels.report import RepairReport
from simsvc.model.training_set import measured_matrix
from simsvc.proximities.cleaning import fit_channel, warn_of_asymmetry
from simsvc.proximities.guard import fit_guard
from simsvc.proximities.labels import align, encode, read_labels
from simsvc.proximities.layout import Layout, as_matrix, square_ids
from simsvc.proximities.symmetry import combine


class KernelMap(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn a matrix of proximities into a PSD kernel, and treat new rows the same way.

    Parameters
    ----------
    kind : {"auto", "similarity", "dissimilarity"}
        "auto" lets the diagonal decide.
    missing : {"raise", "complete"}
        Whether gaps (NaN) are an error or are filled by low-rank completion. A blank diagonal
        and a blank triangle are not gaps.
    symmetrize : {"auto", "mean", "min", "max"}
        How the two directions of a pair are combined. "auto" takes the mean, with a warning if
        they differ by more than rounding.
    normalize : bool
        Divide each similarity by √(s_aa · s_bb).
    conversion : {"auto", "identity", "centering", "laplacian", "gaussian", "space", \
"laplacian_space", "gaussian_space"}
        "auto" is "identity" for similarities and "laplacian" for dissimilarities.
    gamma : float
        The laplacian is exp(−γd/m) and the gaussian exp(−γd²/m²), for the median training
        dissimilarity m.
    repair : {"clip", "flip", "ridge", "none"}
        What to do about negative eigenvalues.
    max_epsilon : float, optional
        A ridge above this is an error.
    check_rows : bool
        Refuse new rows that are plainly on another scale, transposed or new × new.
    random_state : int
        Seeds the completion and the low-rank form.

    Attributes
    ----------
    report_ : RepairReport
    feature_names_in_ : ndarray
        The training objects' IDs, if they have any. They also head the columns of the output.
    """

    def __init__(
        self,
        *,
        kind: str = "auto",
        missing: str = "raise",
        symmetrize: str = "auto",
        normalize: bool = False,
        conversion: str = "auto",
        gamma: float = 1.0,
        repair: str = "clip",
        max_epsilon: float | None = None,
        check_rows: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.kind = kind
        self.missing = missing
        self.symmetrize = symmetrize
        self.normalize = normalize
        self.conversion = conversion
        self.gamma = gamma
        self.repair = repair
        self.max_epsilon = max_epsilon
        self.check_rows = check_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the map from a training × training matrix. Labels only check its kind."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Learn the map, and return the training kernel in the order of the rows."""
        matrix = as_matrix(X)
        if hasattr(y, "iloc") and not align(y, square_ids(matrix)).index.equals(y.index):
            raise InputError(
                "The labels are in another order than the rows, and the next step of a pipeline "
                "would match them by position. Put them in the order of the rows first."
            )
        kernel = self._fit(matrix, y, thorough=False)
        check_ridge(self.report_, self.max_epsilon)
        return kernel

    def _fit(self, matrix: ProximityMatrix, y: Any, *, thorough: bool) -> np.ndarray:
        check_options(self.get_params())
        ids, seed = square_ids(matrix), as_seed(self.random_state)
        if matrix.ndim == 3:
            raise InputError(
                f"This is a stack of {matrix.shape[2]} matrices. Pass one of them, or their "
                "consensus; SimilaritySVCCV takes a whole stack."
            )
        channel, block, findings = fit_channel(
            matrix.values,
            ids,
            kind=matrix.kind if self.kind == "auto" else self.kind,
            missing=self.missing,
            normalize=self.normalize,
            codes=_class_codes(y, matrix),
            random_state=seed,
        )
        if self.symmetrize == "auto" and not thorough:
            warn_of_asymmetry(findings.asymmetry, len(matrix))
        values = combine(block.forward, block.reverse, self.symmetrize)
        conversion = fit_conversion(values, channel.kind, self.conversion, self.gamma)
        repairer = repairer_for(conversion, values, seed=seed)
        kernel, repair = repairer.repair(self.repair)
        self.report_ = describe(
            values, findings, conversion, repairer, self.repair, repair, kernel, thorough=thorough
        )
        guard = fit_guard(matrix.values, block.forward, channel)
        self._layout = Layout(len(matrix), ids, np.arange(len(matrix)), (guard,))
        self._steps = channel, self.symmetrize, conversion.detached(), repair
        self.n_features_in_ = len(matrix)
        return kernel

    def transform(self, X: Any, *, reverse: Any = None, self_similarity: Any = None) -> np.ndarray:
        """Map new objects × training objects to kernel rows.

        ``reverse`` is the block training objects × new objects, for an asymmetric matrix; without
        it, the one direction is used with a warning. ``self_similarity`` is needed to normalize.
        """
        check_is_fitted(self)
        channel, rule, conversion, repair = self._steps
        rows = self._layout.read(
            X,
            {0: channel},
            reverse=reverse,
            self_similarity=self_similarity,
            check=self.check_rows,
            owner=type(self).__name__,
        )
        block = channel.replay(rows.chunk(slice(None))[0], rows.ids, self._layout.ids)
        return repair.apply(conversion.apply(combine(block.forward, block.reverse, rule)))

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._layout.ids is None:
            raise AttributeError("There is no feature_names_in_: the training matrix had no IDs.")
        return np.array(self._layout.ids, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        tags.input_tags.allow_nan = self.missing == "complete"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def diagnose(
    X: Any, y: Any = None, *, measure: Any = "precomputed", **options: Any
) -> RepairReport:
    """Examine a matrix, or objects under a measure, and compute every figure of the report.

    Labels, if given, check the kind. ``options`` are those of :class:`KernelMap`.
    """
    kernel_map = KernelMap(**options)
    check_options(options)  # before a slow measure runs
    matrix = measured_matrix(X, measure, completing=kernel_map.missing == "complete")
    kernel_map._fit(matrix, y, thorough=True)
    return kernel_map.report_


def dual_matrix(K: Any, y: Any) -> np.ndarray:
    """The paper's D (equation 19), D_ij = y_i y_j K_ij, for labels of two classes."""
    matrix = as_matrix(K)
    classes, codes = encode(read_labels(y, len(matrix), square_ids(matrix)))
    if len(classes) != 2:
        raise InputError(f"D is defined for two classes, not {len(classes)}. Select two.")
    signs = (2 * codes - 1).astype(matrix.dtype)
    return matrix.values * np.outer(signs, signs)


def _class_codes(y: Any, matrix: ProximityMatrix) -> np.ndarray | None:
    if y is None:
        return None
    labels = np.asarray(align(y, square_ids(matrix)))
    if len(labels) != len(matrix):
        raise InputError(f"There are {len(labels)} labels for {len(matrix)} objects.")
    if labels.ndim != 1:  # several targets say nothing about the kind
        return None
    return np.unique(labels.astype(str), return_inverse=True)[1]
