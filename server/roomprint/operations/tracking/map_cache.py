"""Active maps, loaded once however many trackers use them."""

import logging
import threading
from collections import defaultdict
from typing import Final

from roomprint.operations.maps import versions
from roomprint.operations.site.config import ActiveMap, SiteConfig
from roomprint.science.maps.radio_map import RadioMap
from roomprint.storage.store import Store
from roomprint_shared.wire import Radio

log = logging.getLogger(__name__)

# If this many builds of one version are unreadable, the builder is of another release than this process.
MAX_REBUILDS: Final = 5


class MapCache:
    """Each site's active map per radio. The tracking thread and request threads share it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()  # never held while loading, so no tick waits for a request
        self._loaded: dict[tuple[int, Radio], tuple[ActiveMap, RadioMap]] = {}
        # By site, radio and version: when each build that could not be read was made.
        self._unreadable: dict[tuple[int, Radio, int], set[float]] = defaultdict(set)

    def active(self, config: SiteConfig, radio: Radio) -> tuple[ActiveMap, RadioMap] | None:
        """The active version and its map. While a version is being built again, the previous one is given."""
        key, wanted = (config.id, radio), config.maps.get(radio)
        with self._lock:
            if wanted is None:
                self._loaded.pop(key, None)
                return None
            held, version = self._loaded.get(key), (*key, wanted.version)
            gave_up = len(self._unreadable.get(version, ())) >= MAX_REBUILDS
        if wanted.built_at is None or gave_up or (held and held[0] == wanted):
            return held
        loaded = versions.load(self._store, config.name, radio, wanted.version)
        with self._lock:
            if loaded:
                self._unreadable.pop(version, None)
                self._loaded[key] = wanted, loaded
                return wanted, loaded
            self._unreadable[version].add(wanted.built_at)
            if len(self._unreadable[version]) == MAX_REBUILDS:
                message = "site %r: newly built maps cannot be read; after an upgrade, restart the server"
                log.error(message, config.name)
        return held

    def keep_only(self, sites: set[int]) -> None:
        """Drop the maps of deleted sites."""
        with self._lock:
            self._loaded = {key: loaded for key, loaded in self._loaded.items() if key[0] in sites}
