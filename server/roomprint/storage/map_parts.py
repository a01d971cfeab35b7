"""What map versions were built from. Most of it is the same from one to the next, and is stored once.

A version has four JSON documents: its rows (see `map_rows`), layout, setup and summary. Each is a part that
is either whole or a patch of a whole one, so reading one never takes more than two parts.
"""

import hashlib
import json
import zlib
from collections.abc import Collection
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session, aliased, object_session

from roomprint.storage import text_patches
from roomprint.storage.models import Json, Map, MapPart
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Radio

_BASE = aliased(MapPart)
_WITH_BASE = select(MapPart.content, _BASE.content).outerjoin(_BASE, _BASE.id == MapPart.base_id)


def columns(site: OpenSite, radio: Radio, **documents: Json) -> dict[str, Any]:
    """Store what is new in `rows`, `layout`, `setup` or `summary`, and give a version's columns for them."""
    return {f"{name}_part": _stored(site, f"{radio} {name}", each) for name, each in documents.items()}


def layout_of(version: Map) -> Json:
    """The layout that a version was built from."""
    return document(version, version.layout_part)


def setup_of(version: Map) -> Json | None:
    """The zones and the decisions about surveys, as they stood. Versions of format 1 have none."""
    return None if version.setup_part is None else document(version, version.setup_part)


def summary_of(version: Map) -> Json:
    """A version's surveys, size and coverage, and what it learned, under the names that zones had then."""
    return document(version, version.summary_part)


def document(version: Map, part: int) -> Json:
    """One of a version's documents."""
    content, base = session_of(version).execute(_WITH_BASE.where(MapPart.id == part)).one()
    text = _text(content)
    return dict(json.loads(text if base is None else text_patches.applied(_text(base), json.loads(text))))


def session_of(version: Map) -> Session:
    """The session in which a version was read."""
    db = object_session(version)
    assert db is not None  # a version is used only while its site is open
    return db


def last_whole(site: OpenSite, subjects: Collection[str]) -> dict[str, tuple[int, bytes]]:
    """The id and content of each subject's newest whole part, if it has one."""
    own = MapPart.site_id == site.row.id, MapPart.subject.in_(subjects), MapPart.base_id.is_(None)
    newest = select(func.max(MapPart.id)).where(*own).group_by(MapPart.subject)
    rows = site.db.execute(select(MapPart.subject, MapPart.id, MapPart.content).where(MapPart.id.in_(newest)))
    return {row.subject: (row.id, row.content) for row in rows}


def stored_whole(site: OpenSite, subject: str, content: bytes) -> int:
    """The id of a whole part with this content, which is added if it is new."""
    digest = _digest(subject, content)
    known = site.last(MapPart, MapPart.digest == digest)
    return (known or site.add(MapPart(subject=subject, digest=digest, content=content))).id


def _stored(site: OpenSite, subject: str, value: Json) -> int:
    text = json.dumps(value)
    whole = zlib.compress(text.encode())
    digest = _digest(subject, whole)
    if known := site.last(MapPart, MapPart.digest == digest):
        return known.id
    part = MapPart(subject=subject, digest=digest, content=whole)
    for base_id, base in last_whole(site, [subject]).values():
        patch = zlib.compress(json.dumps(text_patches.between(_text(base), text)).encode())
        # Patches grow as the document moves away from their base. Starting again once they add up to a whole
        # one keeps the mean cost of a version near its least.
        since = MapPart.site_id == site.row.id, MapPart.subject == subject, MapPart.base_id == base_id
        patched = site.db.scalar(select(func.sum(func.length(MapPart.content))).where(*since)) or 0
        if patched + len(patch) < len(whole):
            part.base_id, part.content = base_id, patch
    return site.add(part).id


def _digest(subject: str, whole: bytes) -> bytes:
    return hashlib.sha256(subject.encode() + b"\n" + whole).digest()


def _text(content: bytes) -> str:
    return zlib.decompress(content).decode()
