"""Backups: one format for SQLite and PostgreSQL, so that they also move a server from one to the other.

A backup is gzipped lines of JSON: a manifest, then for each table a heading and its rows. It has the tables
of the schema and nothing else. Pseudonym keys and readings are kept elsewhere, and so are never in it.
"""

import gzip
import json
import warnings
import zlib
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO, Any, Final, Literal

from pydantic import BaseModel, ValidationError
from sqlalchemy import JSON, Connection, LargeBinary, MetaData, Table, delete, func, inspect, select, text
from sqlalchemy.exc import DataError, IntegrityError, SAWarning
from sqlalchemy.orm import Session

from roomprint.science.progress import Progress, silent
from roomprint.storage.database import Database, revision_of
from roomprint.storage.models import Account, Base, Json, Site, StoredSession, Token
from roomprint_shared.errors import BadInputError, ConflictError

# Rows are inserted in groups of about this size, so that memory does not grow with the history.
GROUP_BYTES: Final = 4 * 2**20
MAX_MANIFEST_BYTES: Final = 2**16
# No database takes a larger row.
MAX_LINE_BYTES: Final = 2**31
_DAMAGED: Final = "the backup is damaged or cut short, and nothing was restored"


class Manifest(BaseModel):
    """A backup's first line: what it holds, so that a restore can tell whether it is complete."""

    format: Literal["roomprint backup 1"]
    revision: str  # of the schema
    created: float
    rows: dict[str, int]
    last_ids: dict[str, int]  # ever given out; ids are cursors, and those of deleted rows must not come back


def write(database: Database, out: IO[bytes], now: float, progress: Progress = silent) -> Manifest:
    """One moment of the database, read without holding up a server that is using it."""
    tables = Base.metadata.sorted_tables
    with database.reading() as db, gzip.GzipFile("", "wb", 3, out, mtime=0) as file:
        snapshot = {} if database.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        connection = db.connection(execution_options=snapshot)
        manifest = Manifest(
            format="roomprint backup 1",
            revision=revision_of(connection),
            created=now,
            rows={
                t.name: connection.execute(select(func.count()).select_from(t)).scalar_one() for t in tables
            },
            last_ids={table.name: _last_id(connection, table) for table in tables if "id" in table.c},
        )
        file.write(_line(manifest.model_dump()))
        for index, table in enumerate(tables):
            progress("saving", index / len(tables))
            file.write(_line({"table": table.name, "columns": table.c.keys()}))
            at_once = 1 if any(isinstance(column.type, LargeBinary) for column in table.c) else 5_000
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=at_once)
            for rows in connection.execute(query).partitions():
                file.write(b"".join(_line(list(row)) for row in rows))
    return manifest


def restore(database: Database, source: IO[bytes], progress: Progress = silent) -> Manifest:
    """Fill a database that has no site, in one transaction. The backup may be of an older version."""
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as file:
            manifest = _manifest(file)
            with database.writing() as db:
                database.lock_schema(db)
                own_tokens, own_accounts = _clear(database, db)
                database.upgrade(db, manifest.revision)
                _fill(db.connection(), file, manifest, progress)
                database.upgrade(db)
                taken = set(db.scalars(select(Token.digest)))
                db.add_all(Token(**token) for token in own_tokens if token["digest"] not in taken)
                taken = set(db.scalars(select(Account.name)))
                db.add_all(Account(**account) for account in own_accounts if account["name"] not in taken)
                db.execute(delete(StoredSession))  # some have been signed out since the backup was made
    except (gzip.BadGzipFile, EOFError, zlib.error, IntegrityError, DataError) as error:
        raise BadInputError(_DAMAGED) from error
    return manifest


def _line(value: object) -> bytes:
    return (
        json.dumps(value, separators=(",", ":"), default=lambda blob: b64encode(blob).decode()).encode()
        + b"\n"
    )


def _manifest(file: gzip.GzipFile) -> Manifest:
    try:
        return Manifest.model_validate_json(file.readline(MAX_MANIFEST_BYTES))
    except (gzip.BadGzipFile, ValidationError):
        raise BadInputError(
            "this is not a file that `roomprint backup` wrote, or it has been unzipped"
        ) from None


def _clear(database: Database, db: Session) -> tuple[list[Json], list[Json]]:
    """Remove the schema that a new server made. Returns its tokens and accounts, which stay valid."""
    connection = db.connection()
    if not inspect(connection).has_table(Site.__tablename__):
        return [], []
    if site := db.scalar(select(Site.name).limit(1)):
        raise ConflictError(
            f"there is already data here, such as the site {site!r}; restore into a new folder or database"
        )
    database.upgrade(db)
    tokens, accounts = (
        [row._asdict() for row in db.execute(select(*(c for c in table.__table__.c if c.name != "id")))]
        for table in (Token, Account)
    )
    Base.metadata.drop_all(connection)
    connection.execute(text("DELETE FROM alembic_version"))
    return tokens, accounts


def _fill(connection: Connection, file: gzip.GzipFile, manifest: Manifest, progress: Progress) -> None:
    schema, restored = MetaData(), Counter[str]()
    with warnings.catch_warnings(action="ignore", category=SAWarning):  # of indexes on expressions
        schema.reflect(connection)
    for column in (column for table in schema.tables.values() for column in table.c):
        if isinstance(column.type, JSON):
            column.type = JSON(none_as_null=True)  # reflection cannot know it
    try:
        for table, rows in _groups(file, schema):
            progress("restoring", restored.total() / max(sum(manifest.rows.values()), 1))
            connection.execute(table.insert(), rows)
            restored[table.name] += len(rows)
        for name, last_id in manifest.last_ids.items():
            _set_last_id(connection, schema.tables[name], last_id)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise BadInputError(_DAMAGED) from error
    if restored != Counter(manifest.rows):
        raise BadInputError(_DAMAGED)


def _groups(file: gzip.GzipFile, schema: MetaData) -> Iterator[tuple[Table, list[dict[str, Any]]]]:
    name, columns, size = "", list[str](), 0
    rows: list[dict[str, Any]] = []
    while line := file.readline(MAX_LINE_BYTES):
        value = json.loads(line)
        if rows and (isinstance(value, dict) or size > GROUP_BYTES):
            yield schema.tables[name], rows
            rows, size = [], 0
        if isinstance(value, dict):
            name, columns = value["table"], value["columns"]
        else:
            rows.append(_row(schema.tables[name], columns, value))
            size += len(line)
    if rows:
        yield schema.tables[name], rows


def _row(table: Table, columns: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    return {
        name: b64decode(value)
        if isinstance(value, str) and isinstance(table.c[name].type, LargeBinary)
        else value
        for name, value in zip(columns, values, strict=True)
    }


def _last_id(connection: Connection, table: Table) -> int:
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    else:
        query = "SELECT pg_sequence_last_value(CAST(pg_get_serial_sequence(:name, 'id') AS regclass))"
    given_out = connection.scalar(text(query), {"name": table.name})
    return max(given_out or 0, connection.scalar(select(func.max(table.c.id))) or 0)


def _set_last_id(connection: Connection, table: Table, last_id: int) -> None:
    values = {"name": table.name, "id": last_id}
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        connection.execute(text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :id)"), values)
    elif last_id:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :id)"), values)
