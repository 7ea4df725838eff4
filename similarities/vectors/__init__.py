"""Measures on vectors. Objects with several axes, such as images, are flattened."""

from similarities.vectors.kernels import Gaussian, Polynomial, Tanh
from similarities.vectors.metrics import VectorDistance, scipy_metrics

__all__ = ["Gaussian", "Polynomial", "Tanh", "VectorDistance", "scipy_metrics"]
