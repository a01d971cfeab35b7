"""Tables as people save them, without numpy, so that an agent can replay a recording too."""

from roomprint_shared.tables.readings import ReadingRow, reading_rows
from roomprint_shared.tables.writing import csv_text

__all__ = ["ReadingRow", "csv_text", "reading_rows"]
