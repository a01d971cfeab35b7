"""How counts are kept: a tally for each zone in each minute, quarter of an hour and hour.

A longer period repeats what the shorter ones hold, so that a year is read from a few thousand rows.
"""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select

from roomprint.operations.history.spans import Span
from roomprint.operations.ingest.identities import DAY_S
from roomprint.science.data.fingerprints import Ints
from roomprint.storage.models import Period
from roomprint.storage.store import OpenSite

# Every time zone's hours begin on a quarter of an hour.
LENGTHS_S: Final = (3_600, 900, 60)
# Minutes are nine tenths of the rows, and serve to look closely at recent events.
MINUTES_KEPT_S: Final = 35 * DAY_S
KINDS: Final = ("enrolled", "stable", "randomised")
# These add up from one period to the next. The kinds are in devices times seconds.
SUMS: Final = ("listened_s", "in_use_s", *KINDS)
# A stored format: a change to it needs a migration.
TALLY: Final = np.dtype(
    [("zone_id", "<u4"), *((name, "<f4") for name in SUMS), ("peak", "<u4"), ("peak_after_s", "<u2")]
)
Tallies = NDArray[np.void]
# Rows are fetched in groups of so many, which keeps a year's reading to a few megabytes at a time.
_ROWS_AT_ONCE: Final = 1_000


class Extent(Span):
    """A span for an answer that needs both of its ends. By default it is the last seven days."""

    def extent(self, site: OpenSite) -> tuple[float, float]:
        """`since` and `until` in Unix seconds."""
        since, until = self.times(site)
        until = max(site.now, since or 0) if until is None else until
        return max(until - 7 * DAY_S, 0) if since is None else since, until


def resolution_s(time: float, now: float) -> int:
    """The shortest period that is still kept of a time."""
    return LENGTHS_S[-1] if time >= now - MINUTES_KEPT_S + LENGTHS_S[0] else LENGTHS_S[-2]


def recorded(site: OpenSite) -> tuple[int, int]:
    """The whole hours from the site's first period to its last; (0, 0) if it has none."""
    mine = Period.site_id == site.row.id, Period.length_s == LENGTHS_S[0]
    first, last = (site.db.scalar(select(end(Period.start)).where(*mine)) for end in (func.min, func.max))
    return (0, 0) if first is None or last is None else (first, last + LENGTHS_S[0])


def read(site: OpenSite, spans: Sequence[tuple[int, int, int]]) -> Iterator[tuple[Tallies, Ints, Ints]]:
    """The tallies within spans of (start, end, label), which are in whole minutes and do not overlap.

    Yields them in groups, with each tally's label and the start of its period.
    """
    for length_s in LENGTHS_S:
        label_of: dict[int, int] = {}
        rest = []
        for start, end, label in spans:
            first, last = start + -start % length_s, end - end % length_s
            label_of |= dict.fromkeys(range(first, last, length_s), label)
            rest += [(start, first, label), (last, end, label)] if first < last else [(start, end, label)]
        spans, starts = [span for span in rest if span[0] < span[1]], list(label_of)
        query = select(Period.start, Period.tallies).where(
            Period.site_id == site.row.id, Period.length_s == length_s
        )
        for at in range(0, len(starts), _ROWS_AT_ONCE):
            if rows := site.db.execute(query.where(Period.start.in_(starts[at : at + _ROWS_AT_ONCE]))).all():
                sizes = [len(tallies) // TALLY.itemsize for _, tallies in rows]
                yield (
                    np.frombuffer(b"".join(tallies for _, tallies in rows), TALLY),
                    np.repeat([label_of[start] for start, _ in rows], sizes),
                    np.repeat([start for start, _ in rows], sizes),
                )
