"""Pictures of matrices and models. Each takes Matplotlib axes as ``ax``, and returns them."""

from simsvc.plots.curves import learning_curve, validation_curve
from simsvc.plots.matrices import embedding, ordered_matrix, spectrum
from simsvc.plots.models import boundary, gallery

__all__ = [
    "boundary",
    "embedding",
    "gallery",
    "learning_curve",
    "ordered_matrix",
    "spectrum",
    "validation_curve",
]
