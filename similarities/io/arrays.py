"""Matrices, IDs and labels among the variables of .npy, .npz and .mat files."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from similarities.io import limits
from similarities.io.names import LABEL_NAME, is_named, tidy
from similarities.io.numbers import as_text
from similarities.io.options import option
from similarities.io.triangles import mirrored
from similarities.io.variables import Variable, list_variables
from similarities.matrix import KINDS, ProximityMatrix, some

Variables = dict[str, Variable]
_ID_VARIABLES = ("ids", "names", "id")


def read_matrix(path: Path, format: str, name: str | None) -> ProximityMatrix:
    variables = list_variables(path, format)
    chosen = _matrix_variable(variables, name)
    values = chosen.load()
    if not isinstance(values, np.ndarray):
        raise ValueError(
            f"{chosen.name!r} is sparse, so an absent cell could be zero or missing. "
            "Save it as a full array, with NaN for missing cells."
        )
    if not chosen.is_numeric or not values.size or not 1 <= values.ndim <= 3:
        raise ValueError(
            f"{chosen.name!r} has the shape {values.shape} and the type {values.dtype}. "
            "Save numbers with one, two or three axes."
        )
    if np.isinf(values).any():
        at = tuple(np.argwhere(np.isinf(values))[0].tolist())
        raise ValueError(
            f"{chosen.name!r} is infinite at {at}. Put a finite number there, or NaN if the "
            "value is missing."
        )
    # MATLAB has no vectors, so its pdist returns one row. A row with IDs is a new object.
    described = {"column_ids", "stack_axis"} & set(variables)
    if format == "mat" and values.ndim == 2 and 1 in values.shape and not described:
        values = values.ravel() if _objects_in_condensed(values.size) else values
    if values.ndim == 1:
        n = _objects_in_condensed(values.size) or 0
        limits.check_shape((n, n))
    elif values.ndim == 3:
        stated = _scalar(variables, "stack_axis")
        values = np.moveaxis(values, int(stated) if stated else stack_axis(values), 2)
    values = ProximityMatrix(values).values
    rows, columns = _ids(variables, chosen.name, values.shape)
    kind = _scalar(variables, "kind")
    kind = kind if kind in KINDS else "auto"
    return mirrored(ProximityMatrix(values, rows, columns, kind=kind))


def stack_axis(stack: np.ndarray) -> int:
    """The axis that runs over the matrices: the first or the last."""
    first, middle, last = stack.shape
    if not first == middle == last:
        return 0 if middle == last else 2
    with np.errstate(all="ignore"):
        values = stack.astype(float)
        as_first, as_last = (
            np.nansum(np.abs(values - values.swapaxes(1, other))) for other in (2, 0)
        )
    if as_last * 10 <= as_first or as_first * 10 <= as_last:
        return 2 if as_last <= as_first else 0
    raise ValueError(
        f"in a stack of {first} × {first} × {first}, either end could run over the matrices. "
        "Save an .npz or .mat file with a variable stack_axis that is 0 or 2."
    )


def read_labels(path: Path, format: str, name: str | None) -> tuple[list[str], list[str] | None]:
    """Return the labels, blank where there is none, and their IDs if the file has them."""
    variables = list_variables(path, format)
    vectors = [n for n, v in variables.items() if _is_vector(v) and n not in _ID_VARIABLES]
    named = [n for n in vectors if is_named(n, LABEL_NAME) or n in ("y", "Y")]
    chosen = _choose(variables, name, named or vectors, "labels", "label_column")
    if not _is_vector(chosen):
        raise ValueError(
            f"{chosen.name!r} has the shape {chosen.shape}, but labels are a vector. "
            f"Choose another with {option('label_column')}."
        )
    labels = _texts(chosen)
    # labels_test belongs to matrix_test, whose rows are not those that `ids` names.
    suffix = chosen.name.removeprefix("labels")
    if suffix and f"matrix{suffix}" in variables:
        return labels, _named_ids(variables, [f"ids{suffix}"], len(labels))
    return labels, _named_ids(variables, ["row_ids", *_ID_VARIABLES], len(labels))


def _matrix_variable(variables: Variables, name: str | None) -> Variable:
    numeric = {n: v for n, v in variables.items() if v.is_numeric}
    tables = [n for n, v in numeric.items() if sum(length > 1 for length in v.shape) > 1]
    rows = [
        n
        for n, v in numeric.items()
        if math.prod(v.shape) > 1 and n not in _ID_VARIABLES and not is_named(n, LABEL_NAME)
    ]
    candidates = ["matrix"] if "matrix" in variables else tables or rows
    return _choose(variables, name, candidates, "matrix", "variable")


def _choose(
    variables: Variables, name: str | None, candidates: list[str], what: str, keyword: str
) -> Variable:
    if name is None and len(variables) == 1:
        return next(iter(variables.values()))
    if name is None and len(candidates) == 1:
        name = candidates[0]
    if name in variables:
        return variables[name]
    if not variables:
        raise ValueError("it holds no variables. Check that the data was saved.")
    cause = f"it is not clear which variable holds the {what}"
    cause = cause if name is None else f"there is no variable {name!r}"
    choices = candidates if name is None and candidates else variables
    raise ValueError(f"{cause}. Give {option(keyword)} one of {some(choices, 20)}.")


def _ids(
    variables: Variables, name: str, shape: tuple[int, ...]
) -> tuple[list[str] | None, list[str] | None]:
    columns = _named_ids(variables, ["column_ids", *_ID_VARIABLES], shape[1])
    if name.startswith("matrix_") and "matrix" in variables:
        return _named_ids(variables, ["ids" + name.removeprefix("matrix")], shape[0]), columns
    return _named_ids(variables, ["row_ids", *_ID_VARIABLES], shape[0]), columns


def _named_ids(variables: Variables, names: list[str], count: int) -> list[str] | None:
    for name in names:
        if name in variables and len(ids := _texts(variables[name])) == count:
            return ids
    return None


def _objects_in_condensed(size: int) -> int | None:
    n = (1 + math.isqrt(1 + 8 * size)) // 2
    return n if n > 1 and n * (n - 1) // 2 == size else None


def _is_vector(variable: Variable) -> bool:
    return sum(length > 1 for length in variable.shape) <= 1 and variable.name not in (
        "kind",
        "stack_axis",
        "row_ids",
        "column_ids",
    )


def _scalar(variables: Variables, name: str) -> str:
    return "".join(_texts(variables[name])[:1]) if name in variables else ""


def _texts(variable: Variable) -> list[str]:
    limits.check_objects(math.prod(variable.shape))
    return [_text(item) for item in np.asarray(variable.load()).ravel()]


def _text(item: Any) -> str:
    if isinstance(item, np.ndarray):  # a cell of a MATLAB cell array
        return _text(item.flat[0]) if item.size else ""
    if isinstance(item, float | np.floating):
        return "" if np.isnan(item) else as_text(float(str(item)))
    return tidy(item.decode() if isinstance(item, bytes) else str(item))


def write(path: Path, format: str, matrix: ProximityMatrix, labels: list[str] | None) -> None:
    if format == "npy":
        if matrix.ndim == 3 and stack_axis(matrix.values) != 2:
            raise ValueError("a stack of this shape would read back turned. Write an .npz file.")
        with path.open("wb") as file:
            np.save(file, matrix.values)
        return
    texts = {"labels": labels}
    if matrix.row_ids == matrix.column_ids:
        texts["ids"] = list(matrix.row_ids or ())
    else:
        texts |= {
            "row_ids": list(matrix.row_ids or ()),
            "column_ids": list(matrix.column_ids or ()),
        }
    # Object arrays become MATLAB's cell arrays, whose strings need no padding.
    dtype = object if format == "mat" else str
    variables: dict[str, Any] = {"matrix": matrix.values, "kind": matrix.kind}
    variables |= {name: np.array(items, dtype) for name, items in texts.items() if items}
    if matrix.ndim == 3 or (format == "mat" and 1 in matrix.shape):
        variables["stack_axis"] = 2
    with path.open("wb") as file:
        if format == "npz":
            np.savez(file, **variables)
            return
        from scipy.io import savemat
        from scipy.io.matlab import MatWriteError

        try:
            savemat(file, variables, oned_as="column")
        except MatWriteError:
            raise ValueError("a .mat file holds at most 4 GiB. Write an .npz file.") from None
