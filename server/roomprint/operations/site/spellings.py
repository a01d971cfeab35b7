"""How other systems' nodes spell the names of monitors and rooms."""

import re
from collections import defaultdict
from collections.abc import Iterable


def espresense_slug(name: str) -> str:
    """A room's name in ESPresense's topics. Each run of punctuation or non-ASCII letters becomes one `_`.

    >>> espresense_slug("Kid's Room (Küche)")
    'kid_s_room_k_che'
    """
    return re.sub("[^A-Za-z0-9_]+", "_", name).strip("_").lower()


class Spellings:
    """Finds a name from FIND3's spelling, which is in lower case, or from ESPresense's."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        self._by_folded = {_folded(name): name for name in sorted(self._known, reverse=True)}
        self._by_slug = defaultdict(list)
        for name in self._known:
            self._by_slug[espresense_slug(name)].append(name)

    def find(self, name: str) -> str | None:
        """The known name that a peer means by this spelling. A slug that several share means none."""
        if name in self._known:
            return name
        slugged = self._by_slug.get(name, [])
        return self._by_folded.get(_folded(name)) or (slugged[0] if len(slugged) == 1 else None)


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "_")
