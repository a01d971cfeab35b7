"""What a column's heading says that it holds, where that is not one of our own labels."""

import re
from typing import Final

from roomprint_shared.tables.names import folded

# Other headings for our labels, best first. Each may also end in one of _SUFFIX's words, as "room_id" does.
SYNONYMS: Final = {
    "zone": ("zone", "room", "location", "area", "place", "space", "region", "label", "class"),
    "floor": ("floor", "storey", "story", "level"),
    "device": ("device", "phone", "tag", "address", "mac", "macaddress"),
    "time": ("timestamp", "datetime"),
    "monitor": ("monitor", "scanner", "receiver", "sensor", "gateway", "node", "name"),
    "rssi": ("rss", "signal", "signalstrength", "dbm"),
}
_SUFFIX = re.compile(r"(?<=.)(name|id|label|number|no)$")
# These can hold numbers that pass for levels.
_COORDINATE = re.compile(r"(gps)?(lat(itude)?|lon(g|gitude)?|lng|alt(itude)?|elevation)")
_OTHER_DATA = re.compile(
    r"id|index|row|no|n|z|height|building|site|point|sample|scan|session|run|walk|visit|date|day|duration"
    r"|user|person|surveyor|operator|by|heading|orientation|direction|accuracy|battery|temp(erature)?"
    r"|humidity|status|type|source|count|info|extra|misc|other|tags|todo|checked|photo|(column|unnamed)\d+"
)
_NOTES = re.compile(
    r"(?<![^\W_])(not(e|a|iz|itie)|comm?ent(aire|ario)?|kommentar|remar(k|que)|(be|an|op)merk[ui]ng|memo"
    r"|descr(iption)?|observation|annotation|detail)(s|en)?(?![^\W\d_])",
    re.IGNORECASE,
)


def label_meant(heading: str, label: str) -> int | None:
    """How good a heading this is for the label, where 0 is best; None if it is none.

    >>> label_meant("Room name", "zone"), label_meant("room 1", "zone")
    (1, None)
    """
    synonyms, stem = SYNONYMS.get(label, ()), _stem(heading)
    return synonyms.index(stem) if stem in synonyms else None


def is_coordinate(heading: str) -> bool:
    """Whether it names a latitude, longitude or altitude."""
    return bool(_COORDINATE.fullmatch(_stem(heading)))


def is_other_data(heading: str) -> bool:
    """Whether it is a usual name for notes or other facts about a fingerprint."""
    stem = _stem(heading)
    is_label = any(stem in SYNONYMS[label] for label in ("zone", "floor", "device", "time"))
    return is_label or bool(_OTHER_DATA.fullmatch(stem) or _NOTES.search(heading))


def _stem(heading: str) -> str:
    return _SUFFIX.sub("", re.sub(r"[\W_]", "", folded(heading)))
