"""Who does what, decided by PostgreSQL's advisory locks. They are freed when their holder's session ends."""

import math
from collections.abc import Collection
from typing import Final

from sqlalchemy import Connection, func, select, text
from sqlalchemy.exc import DBAPIError

from roomprint.storage.database import Database
from roomprint_shared.errors import UnavailableError

# The first half of each lock's key; for a partition, the second is its number.
LEADER: Final = 0x72700001
PARTITION: Final = 0x72700002
# Holders ask every second. One that hangs, or whose machine has vanished, loses its locks after this long.
SILENT_S: Final = 6

_MEMBERS: Final = text(
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = :kind"
    " AND objid = :seat AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class LockShare:
    """A fair share of `count` numbered locks, among all processes that ask for this kind."""

    def __init__(self, database: Database, kind: int, count: int) -> None:
        self._database, self._kind, self._count = database, kind, count
        self._connection: Connection | None = None
        self._held: set[int] = set()

    def claim(self, preferred: Collection[int] = ()) -> set[int]:
        """Give up what is more than our share and take what is free. Call it about once a second."""
        try:
            session = self._connection = self._connection or self._join()
            members = session.execute(_MEMBERS, {"kind": self._kind, "seat": self._count}).scalar_one()
            share = math.ceil(self._count / members)
            while len(self._held) > share:
                session.execute(select(func.pg_advisory_unlock(self._kind, self._held.pop())))
            for number in sorted(set(range(self._count)) - self._held, key=lambda n: n not in preferred):
                if len(self._held) < share and session.scalar(
                    select(func.pg_try_advisory_lock(self._kind, number))
                ):
                    self._held.add(number)
        except DBAPIError as error:
            self.close()
            raise UnavailableError(
                f"the database cannot be used: {str(error.orig).splitlines()[0]}"
            ) from error
        return set(self._held)

    def close(self) -> None:
        """End the session, which frees its locks."""
        if self._connection is not None:
            self._connection.invalidate()  # back in the pool, it would keep its locks
            self._connection.close()
        self._connection, self._held = None, set()

    def _join(self) -> Connection:
        session = self._connection = self._database.engine.connect().execution_options(
            isolation_level="AUTOCOMMIT"
        )
        session.execute(select(func.set_config("idle_session_timeout", f"{SILENT_S}s", False)))
        # Every member shares the lock after the last numbered one, so that its holders can be counted.
        session.execute(select(func.pg_advisory_lock_shared(self._kind, self._count)))
        return session
