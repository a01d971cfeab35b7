"""Surveys, queries and readings, read from tables as people save them. See docs/reference/tables.md."""

from roomprint.science.data.columns import match_monitors
from roomprint.tables.queries import read_queries
from roomprint.tables.readings import read_readings
from roomprint.tables.surveys import check_map_size, parse_survey, read_survey, survey_csv
from roomprint.tables.tracks import read_track
from roomprint_shared.tables import csv_text

__all__ = [
    "check_map_size",
    "csv_text",
    "match_monitors",
    "parse_survey",
    "read_queries",
    "read_readings",
    "read_survey",
    "read_track",
    "survey_csv",
]
