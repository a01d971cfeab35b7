"""A site, opened for reading or for one all-or-nothing change."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Final, TypeVar
from uuid import uuid4

from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.orm import Session

from roomprint.storage import stored_times
from roomprint.storage.clock import Clock
from roomprint.storage.database import Database
from roomprint.storage.models import Named, OfSite, Site
from roomprint_shared.errors import ConflictError, NotFoundError, TooLargeError

Row = TypeVar("Row", bound=OfSite)
NamedRow = TypeVar("NamedRow", bound=Named)

# Building a query costs more than running it, so the commonest are built once.
_SITE_TO_READ: Final = select(Site).where(Site.name == bindparam("name"))
_SITE_TO_WRITE: Final = _SITE_TO_READ.with_for_update(key_share=True)


@dataclass
class OpenSite:
    """One site's rows within one transaction. Every lookup is confined to the site."""

    db: Session
    row: Site
    now: float
    is_new: bool = False  # whether this transaction created the site

    def select(self, table: type[Row], *conditions: Any) -> Select[Row]:
        """A query for this site's rows that meet the conditions."""
        return select(table).where(table.site_id == self.row.id, *conditions)

    def all(self, table: type[Row], *conditions: Any) -> Sequence[Row]:
        """The matching rows, ordered by name if they have one, and otherwise by id."""
        query = _in_order(table).where(*conditions) if conditions else _in_order(table)
        return self.db.scalars(query, {"open_site": self.row.id}).all()

    def last(self, table: type[Row], *conditions: Any) -> Row | None:
        """The matching row that was added last, if there is one."""
        return self.db.scalar(self.select(table, *conditions).order_by(table.id.desc()).limit(1))

    def count(self, table: type[Row], *conditions: Any) -> int:
        """How many of this site's rows match."""
        query = select(func.count()).select_from(table).where(table.site_id == self.row.id, *conditions)
        return self.db.execute(query).scalar_one()

    def find(self, table: type[NamedRow], name: str) -> NamedRow | None:
        """The row of this name, or None."""
        return self.last(table, table.name == name)

    def named(self, table: type[NamedRow], name: str) -> NamedRow:
        """The row of this name. Raises `NotFoundError`."""
        return self._found(self.find(table, name), table, repr(name))

    def numbered(self, table: type[Row], number: int) -> Row:
        """The row of this id. Raises `NotFoundError`."""
        return self._found(self.last(table, table.id == number), table, str(number))

    def add(self, row: Row, *, limit: int | None = None) -> Row:
        """Insert a row and give it its id, unless the site already has `limit` of its kind."""
        if limit is not None and self.count(type(row)) >= limit:
            raise TooLargeError(f"a site has at most {limit:,} {_noun(type(row))}s")
        row.site_id = self.row.id
        self.db.add(row)
        self.db.flush()
        return row

    def ensure(self, table: type[NamedRow], name: str, *, limit: int) -> NamedRow:
        """The row of this name, made if need be."""
        return self.find(table, name) or self.add(table(name=name), limit=limit)

    def rename(self, row: Named, name: str) -> None:
        """Change a row's name, unless another row has that name."""
        if self.find(type(row), name):
            raise ConflictError(f"there is already a {_noun(type(row))} {name!r}")
        row.name = name

    def now_in_sequence(self, *, strictly_later: bool = False) -> float:
        """A date for a survey, a map or a monitor's move: now, unless an earlier one is dated later.

        Their dates decide which surveys still describe a monitor, so they must not follow the clock back.
        """
        last = stored_times.last_in_sequence(self.db, self.row.id) or 0
        return self.now if last <= self.now else last + 0.001 * strictly_later

    def reconfigured(self) -> None:
        """Have ingest and the trackers read this site again once the change is committed."""
        self.row.revision += 1

    def _found(self, row: Row | None, table: type[Row], which: str) -> Row:
        if row is None:
            raise NotFoundError(f"site {self.row.name!r} has no {_noun(table)} {which}")
        return row


class Store:
    """Opens transactions on sites, and tells this process's caches when one has changed."""

    def __init__(self, database: Database, clock: Clock | None = None) -> None:
        self.database = database
        self.clock = clock or Clock()
        # Changes whenever this process has committed something that its caches may hold.
        self.generation = 0
        self._generations = itertools.count(1)
        self.on_change: Callable[[], None] = lambda: None

    @contextmanager
    def read(self, site: str) -> Iterator[OpenSite]:
        """Open a site for reading."""
        with self.database.reading() as db:
            yield self._open(db, _SITE_TO_READ, site)

    @contextmanager
    def edit(self, site: str, *, create: bool = False) -> Iterator[OpenSite]:
        """For a change to how the site is set up. With `create`, a missing site is made as part of it."""
        with self.record(site, create=create) as opened:
            opened.reconfigured()
            yield opened

    @contextmanager
    def record(self, site: str, *, create: bool = False, synced: bool = True) -> Iterator[OpenSite]:
        """For writing down what happened. A site's writers take turns, so its ids commit in order."""
        with self.database.writing(synced=synced) as db:
            is_new = create and self._insert(db, site)
            opened = self._open(db, _SITE_TO_WRITE, site)
            opened.is_new = is_new
            revision = opened.row.revision
            yield opened
        if opened.row.revision != revision:
            self._changed()

    @contextmanager
    def edit_server(self) -> Iterator[Session]:
        """For a change to which sites and tokens there are."""
        with self.database.writing() as db:
            yield db
        self._changed()

    def has_site(self, site_id: int) -> bool:
        """Whether the site with this id still exists."""
        with self.database.reading() as db:
            return db.get(Site, site_id) is not None

    def _insert(self, db: Session, name: str) -> bool:
        insert = self.database.insert(Site).values(name=name, uuid=str(uuid4()), settings={})
        return db.scalar(insert.on_conflict_do_nothing().returning(Site.id)) is not None

    def _open(self, db: Session, query: Select[Site], name: str) -> OpenSite:
        row = db.scalar(query, {"name": name})
        if row is None:
            raise no_site(name)
        return OpenSite(db, row, self.clock())

    def _changed(self) -> None:
        self.generation = next(self._generations)
        self.on_change()


def no_site(name: str) -> NotFoundError:
    """The error for a site that does not exist."""
    return NotFoundError(f"there is no site {name!r}; check the name, or create the site first")


@cache
def _in_order(table: type[OfSite]) -> Select[Any]:
    order = table.name if issubclass(table, Named) else table.id
    return select(table).where(table.site_id == bindparam("open_site")).order_by(order)


def _noun(table: type) -> str:
    return re.sub("(?<=.)([A-Z])", r"-\1", table.__name__.removeprefix("Stored")).lower()
