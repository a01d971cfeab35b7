"""What map versions were built from. Most of it is the same from one to the next, and is stored once."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import object_session

from roomprint.science.data.survey import Survey
from roomprint.storage import arrays
from roomprint.storage.models import Json, Map, MapPart
from roomprint.storage.store import OpenSite


def columns(site: OpenSite, survey: Sequence[bytes], layout: Json, setup: Json) -> dict[str, Any]:
    """Store the parts that are new, and give a version's columns. `survey` is its packed runs of rows."""
    return {
        "survey_parts": [_stored(site, part) for part in survey],
        "layout_part": _stored(site, zlib.compress(json.dumps(layout).encode())),
        "setup_part": _stored(site, zlib.compress(json.dumps(setup).encode())),
    }


def survey_of(version: Map) -> Survey:
    """The rows that a version was built from, with their labels as they were then."""
    return Survey.joined([arrays.unpack(_content(version, part)) for part in version.survey_parts])


def layout_of(version: Map) -> Json:
    """The layout that a version was built from."""
    return _json(version, version.layout_part)


def setup_of(version: Map) -> Json | None:
    """The zones and the decisions about surveys, as they stood. Versions of format 1 have none."""
    return None if version.setup_part is None else _json(version, version.setup_part)


def _stored(site: OpenSite, content: bytes) -> int:
    digest = hashlib.sha256(content).digest()
    known = site.last(MapPart, MapPart.digest == digest)
    return (known or site.add(MapPart(digest=digest, content=content))).id


def _json(version: Map, part: int) -> Json:
    return dict(json.loads(zlib.decompress(_content(version, part))))


def _content(version: Map, part: int) -> bytes:
    db = object_session(version)
    assert db is not None  # a version is used only while its site is open
    return db.execute(select(MapPart.content).where(MapPart.id == part)).scalar_one()
