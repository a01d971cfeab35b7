"""Pictures and pages of what the science finds. matplotlib is imported only once something is drawn."""

from roomprint.report.plans import Plan
from roomprint.report.writing import write_comparison, write_report
from roomprint.science.diagnostics import DiagnoseOptions, Diagnosis, View, Views

__all__ = ["DiagnoseOptions", "Diagnosis", "Plan", "View", "Views", "write_comparison", "write_report"]
