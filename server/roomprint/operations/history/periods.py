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
from roomprint.storage import bulk_reads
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


def covering(spans: Ints) -> dict[int, tuple[Ints, Ints]]:
    """The fewest periods that make up spans of (start, end, label): by length, their starts and labels.

    The spans, shape (n, 3), are in whole minutes and do not overlap. The starts are in order.
    """
    found = {}
    start, end, label = spans.T
    for length_s in LENGTHS_S:
        first = np.minimum(start + -start % length_s, end)
        last = np.maximum(end - end % length_s, first)
        counts = (last - first) // length_s
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        starts = np.repeat(first, counts) + length_s * within
        order = np.argsort(starts, kind="stable")
        found[length_s] = starts[order], np.repeat(label, counts)[order]
        rest = np.hstack([[start, first, label], [last, end, label]])
        start, end, label = rest[:, rest[0] < rest[1]]
    return found


def read(
    site: OpenSite, length_s: int, starts: Ints, zone_ids: Sequence[int]
) -> Iterator[tuple[Ints, Tallies]]:
    """The stored periods that have these starts, which are in order.

    Yields them in groups: their starts, and their tallies, shape (periods, zones). A missing one is zeros.
    """
    # The last column takes the zones that were not asked for.
    width = len(zone_ids) + 1
    column_of = np.full(max(zone_ids, default=0) + 2, width - 1)
    column_of[list(zone_ids)] = np.arange(len(zone_ids))
    query = select(Period.start, Period.tallies).where(
        Period.site_id == site.row.id, Period.length_s == length_s
    )
    for at in range(0, len(starts), _ROWS_AT_ONCE):
        some = starts[at : at + _ROWS_AT_ONCE].tolist()
        is_unbroken = some[-1] - some[0] == length_s * (len(some) - 1)
        wanted = Period.start.between(some[0], some[-1]) if is_unbroken else Period.start.in_(some)
        if rows := bulk_reads.execute(site.db, query.where(wanted)).all():
            found, blobs = zip(*rows, strict=True)
            tallies = np.frombuffer(b"".join([*blobs, bytes(TALLY.itemsize)]), TALLY)
            places = np.full((len(rows), width), len(tallies) - 1)
            cells = np.arange(0, places.size, width).repeat(
                np.fromiter(map(len, blobs), int) // TALLY.itemsize
            )
            cells += column_of.take(tallies["zone_id"][:-1], mode="clip")
            places.ravel()[cells] = np.arange(len(cells))
            yield np.array(found), tallies.take(places[:, :-1])


def between(site: OpenSite, length_s: int, since: int, until: int, zone_ids: Sequence[int]) -> Tallies:
    """The tallies of a short span that is made of periods of one length, shape (periods, zones)."""
    groups = read(site, length_s, np.arange(since, until, length_s), zone_ids)
    return np.concatenate([np.empty((0, len(zone_ids)), TALLY), *(tallies for _, tallies in groups)])
