"""Checks that keep a mistaken survey, or a worse map, from going live."""

from roomprint.science.maps.checks.positions import PixelScale
from roomprint.science.maps.checks.problems import FailedCheck
from roomprint.science.maps.checks.regressions import lost_zones, worse_on_known
from roomprint.science.maps.checks.surveys import check_survey

__all__ = ["FailedCheck", "PixelScale", "check_survey", "lost_zones", "worse_on_known"]
