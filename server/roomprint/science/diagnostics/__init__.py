"""Whether a radio map is good, and what to change. See docs/reference/diagnostics.md."""

from roomprint.science.diagnostics.diagnosing import Diagnosed, diagnose
from roomprint.science.diagnostics.embedding import embed
from roomprint.science.diagnostics.options import DiagnoseOptions, View
from roomprint.science.diagnostics.outliers import find_outliers
from roomprint.science.diagnostics.results import Diagnosis
from roomprint.science.diagnostics.views import Views

__all__ = ["DiagnoseOptions", "Diagnosed", "Diagnosis", "View", "Views", "diagnose", "embed", "find_outliers"]
