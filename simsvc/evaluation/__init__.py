"""Fair estimates of how well a classifier does, and comparisons between measures."""

from simsvc.evaluation.comparison import compare
from simsvc.evaluation.nested import evaluate
from simsvc.evaluation.result import Evaluation

__all__ = ["Evaluation", "compare", "evaluate"]
