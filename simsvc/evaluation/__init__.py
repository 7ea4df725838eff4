"""Fair estimates of the error."""

from simsvc.evaluation.nested import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
