"""Names in tables. They are text, even when they look like numbers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Final

from roomprint_shared.addresses import mac_bytes
from roomprint_shared.tables.writing import unguarded

MAX_NAME_CHARACTERS: Final = 128  # as in the wire messages
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# Between two digits it tells names apart, as pi-1-1 from pi-11.
_WORD_BREAK = re.compile(r"(?<=[^\W\d_])[-_](?=\w)|(?<=\d)[-_](?=[^\W\d_])")
_UNIT = re.compile(r"[(\[](m|metres|meters|s|ms|seconds|utc|dbm)[)\]]$")


def name(cell: str) -> str:
    """A cell as a name: trimmed, and with accents in their composed form."""
    text = unguarded(unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b"))
    if len(text) > MAX_NAME_CHARACTERS:
        raise ValueError(f"is longer than the {MAX_NAME_CHARACTERS} characters that a name may have")
    if _CONTROL.search(text):
        raise ValueError("has a line break or other control character, which a name cannot have")
    return text


def folded(text: str) -> str:
    """What spellings of one name have in common: case, spaces and a unit in brackets aside."""
    key = _UNIT.sub("", "".join(unicodedata.normalize("NFKC", text).casefold().split()).lstrip("\ufeff"))
    mac = mac_bytes(key)
    return mac.hex() if mac else key


def respelled(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Each name as `known` spells it, where just one known name can be meant; otherwise as it is.

    >>> respelled(["Hall Pi", "attic", "pi-11"], known=["hall-pi", "desk", "pi-1-1"])
    {'Hall Pi': 'hall-pi', 'attic': 'attic', 'pi-11': 'pi-11'}
    """
    exact, loose = defaultdict(set), defaultdict(set)
    for spelling in known:
        exact[folded(spelling)].add(spelling)
        loose[_WORD_BREAK.sub("", folded(spelling))].add(spelling)
    meant = {text: exact[folded(text)] or loose[_WORD_BREAK.sub("", folded(text))] for text in names}
    return {text: min(group) if len(group) == 1 else text for text, group in meant.items()}


def variant_spellings(names: Iterable[str]) -> dict[str, str]:
    """The names that differ only in case from a commoner one, each with that one."""
    usual: dict[str, str] = {}
    for text, _ in (counts := Counter(names)).most_common():
        usual.setdefault(_caseless(text), text)
    return {text: usual[_caseless(text)] for text in counts if usual[_caseless(text)] != text}


def _caseless(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def listed(names: Iterable[object], most: int = 5) -> str:
    """A few of the names, for a message."""
    return first_few([repr(item) for item in names], most)


def first_few(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """The first items as they are, and how many more there are."""
    return separator.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
