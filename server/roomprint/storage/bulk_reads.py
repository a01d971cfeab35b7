"""Reading megabytes of stored arrays."""

from typing import Any

from sqlalchemy import Connection, Executable, Result, event
from sqlalchemy.orm import Session


def execute(db: Session, query: Executable) -> Result[*tuple[Any, ...]]:
    """Run a query. PostgreSQL sends its rows in binary, since its text form spells bytes in hex."""
    connection = db.connection()
    if connection.dialect.name != "postgresql":
        return connection.execute(query)
    event.listen(connection, "before_cursor_execute", _ask_for_binary)
    try:
        return connection.execute(query)
    finally:
        event.remove(connection, "before_cursor_execute", _ask_for_binary)


def _ask_for_binary(_: Connection, cursor: Any, *__: object) -> None:
    from psycopg.pq import Format

    cursor.format = Format.BINARY
