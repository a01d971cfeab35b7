"""Writing CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Text that a spreadsheet would run as a formula, with any apostrophes that already guard it.
_FORMULA = re.compile(r"(?!-$|[-+]?\d+(\.\d+)?(e[-+]?\d+)?$)'*\s*[=+\-@]")


def guarded(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The text as it was before `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def csv_text(
    header: Sequence[str], rows: Iterable[Iterable[object]], *, for_spreadsheet: bool = False
) -> str:
    """A table as CSV, with None as an empty cell. With `for_spreadsheet`, no text can become a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for table in ([header], rows):
        writer.writerows(map(_guarded_row, table) if for_spreadsheet else table)
    return text.getvalue()


def _guarded_row(row: Iterable[object]) -> list[object]:
    return [guarded(cell) if cell and isinstance(cell, str) else cell for cell in row]
