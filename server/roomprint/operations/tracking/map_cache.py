"""Active maps, loaded once however many trackers use them."""

import logging
from collections import Counter
from typing import Final

from roomprint.operations.maps import versions
from roomprint.operations.site.config import ActiveMap, SiteConfig
from roomprint.science.maps.radio_map import RadioMap
from roomprint.storage.store import Store
from roomprint_shared.wire import Radio

log = logging.getLogger(__name__)

# A map that is still unreadable after this many is being built by other code than reads it.
MAX_REBUILDS: Final = 5


class MapCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[tuple[int, Radio], tuple[ActiveMap, RadioMap]] = {}
        self._unreadable: Counter[tuple[int, Radio, int]] = Counter()

    def active(self, config: SiteConfig, radio: Radio) -> tuple[ActiveMap, RadioMap] | None:
        """While a version is being built again, the last one serves."""
        key, wanted = (config.id, radio), config.maps.get(radio)
        if wanted is None:
            self._loaded.pop(key, None)
        elif wanted.built_at is not None and self._loaded.get(key, [None])[0] != wanted:
            self._load(config, radio, wanted)
        return self._loaded.get(key)

    def keep_only(self, sites: set[int]) -> None:
        self._loaded = {key: loaded for key, loaded in self._loaded.items() if key[0] in sites}

    def _load(self, config: SiteConfig, radio: Radio, wanted: ActiveMap) -> None:
        version = (config.id, radio, wanted.version)
        if self._unreadable[version] >= MAX_REBUILDS:
            return
        if loaded := versions.load(self._store, config.name, radio, wanted.version):
            self._loaded[config.id, radio] = wanted, loaded
            del self._unreadable[version]
            return
        self._unreadable[version] += 1
        if self._unreadable[version] == MAX_REBUILDS:
            log.error(
                "site %r: newly built maps cannot be read; after an upgrade, restart the server", config.name
            )
