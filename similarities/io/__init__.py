"""Reading and writing matrices, labels and objects. See docs/files.md."""

from similarities.io.formats.registry import FORMATS
from similarities.io.labels import read_labels
from similarities.io.objects import ObjectSet, read_objects
from similarities.io.reading import read_matrix, read_ratings
from similarities.io.writing import write_matrix, write_table

__all__ = [
    "FORMATS",
    "ObjectSet",
    "read_labels",
    "read_matrix",
    "read_objects",
    "read_ratings",
    "write_matrix",
    "write_table",
]
