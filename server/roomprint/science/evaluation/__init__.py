"""How well a survey locates what it has not seen. See docs/reference/diagnostics.md."""

from roomprint.science.evaluation.comparing import compare
from roomprint.science.evaluation.results import Comparison, EvaluateOptions, Evaluation
from roomprint.science.evaluation.scoring import evaluate

__all__ = ["Comparison", "EvaluateOptions", "Evaluation", "compare", "evaluate"]
