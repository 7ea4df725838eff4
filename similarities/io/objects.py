"""Objects to compare: a folder of images, a FASTA file or a table of series."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from similarities.io import fasta, images, series, text
from similarities.io.names import warn_of_lookalikes
from similarities.io.options import Column, FilePath, Options, about, check_choice
from similarities.io.sources import check_file, find_format, open_grid
from similarities.matrix import some
from similarities.objects import as_objects


@dataclass(frozen=True, repr=False, eq=False)
class ObjectSet:
    """Objects with their IDs and, if the source has any, their labels.

    Attributes
    ----------
    objects : ndarray
        Its first axis runs over the objects. Strings, and arrays of unequal shape, have dtype
        object.
    ids : tuple of str
    labels : tuple of str or None, or None
        An unlabeled object among labeled ones has None.
    """

    objects: np.ndarray
    ids: tuple[str, ...]
    labels: tuple[str | None, ...] | None

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        classes = sorted(set(filter(None, self.labels or ())))
        labeled = f"labels {some(classes)}" if classes else "no labels"
        return f"ObjectSet({len(self)} objects, {labeled})"


def read_objects(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    id_column: Column = None,
    label_column: Column = None,
) -> ObjectSet:
    """Read a folder of images, a FASTA file, or a table with one series on each row.

    Images become gray values from 0 to 1, labeled by their subfolder. Sequences become strings
    in capitals. Series may differ in length, and their table may have columns of IDs and labels.

    Parameters
    ----------
    path : str or Path
    format : {"images", "fasta", "csv", "tsv", "xlsx", "table"}, optional
    encoding, sheet, separator, decimal, header, id_column, label_column
        As in `read_matrix`.
    """
    options = Options(
        format=format if format in ("csv", "tsv", "xlsx") else "table",
        encoding=encoding,
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        header=header,
        id_column=id_column,
        label_column=label_column,
    )
    with about(path):
        check_choice("format", format, ("images", "fasta", "csv", "tsv", "xlsx", "table"))
        items, ids, labels = _read(Path(path), format, options)
    warn_of_lookalikes(labels, "classes")
    alike = all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items)
    return ObjectSet(
        np.stack(items) if alike else as_objects(items),
        tuple(ids),
        tuple(label or None for label in labels) if any(labels) else None,
    )


def _read(path: Path, format: str | None, options: Options) -> tuple[list, list[str], list[str]]:
    if format == "images" or (format is None and path.is_dir()):
        return images.read(path)
    check_file(path)
    if path.suffix.lower() in images.SUFFIXES:
        return images.read(path)
    stored = find_format(path, options)
    if stored not in ("csv", "xlsx"):
        raise ValueError(
            f"objects are not read from .{stored} files. Give a folder of images, a FASTA file "
            "or a table of series."
        )
    if stored == "csv" and format in (None, "fasta"):
        starts = [line.lstrip()[0] for line in text.first_lines(path, options.encoding, 30)]
        if format == "fasta" or ">" in starts or path.suffix.lower() in fasta.SUFFIXES:
            return (*fasta.read(path, options.encoding), [])
    with open_grid(path, stored, options) as grid:
        return series.read(grid, options, is_ucr=path.stem.upper().endswith(("_TRAIN", "_TEST")))
