"""From the arguments of ``fit`` to a training set with its proximities."""

from collections.abc import Sequence
from typing import Any

from similarities.names import as_measure
from simsvc.model.recipe import Settings
from simsvc.model.training_set import (
    TrainingSet,
    from_matrix,
    from_objects,
    is_precomputed,
    with_proximities,
)
from simsvc.proximities.landmarks.choice import read_wish
from simsvc.proximities.landmarks.given import given_landmarks
from simsvc.proximities.landmarks.measured import measure_landmarks
from simsvc.proximities.memory import REPAIR_COPIES, check_matrices


def read_training_set(
    measure: Any,
    X: Any,
    y: Any,
    settings: Settings,
    *,
    kind: str = "auto",
    landmarks: Any = None,
    class_weight: Any = None,
    sample_weight: Any = None,
    whole: bool = True,
) -> TrainingSet:
    """Read a matrix or a stack, or read objects and evaluate a measure or a list of them.

    Without landmarks, ``whole=False`` leaves it to the caller whether to go on to
    :func:`with_matrices`.
    """
    weights = {"class_weight": class_weight, "sample_weight": sample_weight}
    wish = None if landmarks is None else read_wish(landmarks)
    if is_precomputed(measure):
        if wish is not None:
            return given_landmarks(X, y, wish, settings, kind=kind, **weights)
        training = from_matrix(X, y, kind=kind, **weights)
    else:
        measures: Sequence[Any] = measure if isinstance(measure, list | tuple) else [measure]
        training = from_objects(X, y, list(map(as_measure, measures)), kind=kind, **weights)
        if wish is not None:
            return measure_landmarks(training, wish, settings)
    return with_matrices(training, settings) if whole else training


def with_matrices(
    training: TrainingSet, settings: Settings, copies: int = REPAIR_COPIES
) -> TrainingSet:
    """Evaluate the measures on all pairs, if that and the working copies fit in memory."""
    check_matrices(training, copies)
    if training.blocks:
        return training
    return with_proximities(training, missing=settings.missing, n_jobs=settings.n_jobs)
