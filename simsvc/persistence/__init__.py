"""Model files. docs/model-files.md describes the format."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from simsvc.errors import InputError
from simsvc.persistence.archive import Damaged, create_archive, open_archive
from simsvc.persistence.estimators import read_model, write_model
from simsvc.persistence.handback import Returned

__all__ = ["load", "save"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier or :class:`KernelMap`. A failure leaves any old file whole.

    The file holds data only. A function or class of your own is left out, as are objects other
    than arrays, strings, numbers and containers of these; :func:`load` takes them back.
    """
    if isinstance(model, str | os.PathLike):
        raise InputError("The model comes first: save(model, path).")
    if not hasattr(model, "fit"):
        raise InputError(f"{model!r:.60} is not a model. Pass a fitted estimator of simsvc.")
    check_is_fitted(model)
    with create_archive(path) as archive:
        archive.finish(write_model(model, archive))


def load(
    path: str | os.PathLike[str], measure: Any = None, objects: Any = None, transforms: Any = None
) -> Any:
    """Open a file that :func:`save` wrote. It runs no code from the file.

    Parameters
    ----------
    path : str or Path
    measure : optional
        The measure as it was given to the estimator, if it is or holds code of your own.
    objects : optional
        The training objects in their order, or only ``required_objects_``, if they were not stored.
    transforms : optional
        The transforms of a :class:`VirtualSVC`, if they are your own. Prediction needs them only
        to make copies that were not stored.

    Raises
    ------
    ValueError
        If the file is damaged or from a newer release, if something must be handed back, or if
        what was handed back does not give the proximities that were stored with it.
    """
    try:
        with open_archive(path) as archive:
            return read_model(archive, Returned(measure, objects, transforms))
    except Damaged as error:
        raise InputError(
            f"{path}: this is not a simsvc model, or it is truncated or damaged ({error}). "
            "Copy it again, or save the model again."
        ) from None
    except ValueError as error:
        raise InputError(f"{path}: ", error) from None
