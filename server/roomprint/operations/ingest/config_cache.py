"""Tokens, sessions and site configs in memory, so that a batch needs no query before it is stored."""

import asyncio
import threading
from typing import Final

from pydantic import SecretStr
from sqlalchemy import func, select

from roomprint.operations.access import sessions, tokens
from roomprint.operations.access.tokens import Grant
from roomprint.operations.site.config import SiteConfig
from roomprint.storage.models import Site, StoredSession, Token
from roomprint.storage.store import OpenSite, Store, no_site
from roomprint_shared.errors import UnauthorizedError

_CONFIGURED: Final = Grant("admin", "ROOMPRINT_ADMIN_TOKEN", "ROOMPRINT_ADMIN_TOKEN", strangers=True)


class ConfigCache:
    """It sees this process's changes at once, and other processes' at the next `refresh`."""

    def __init__(self, store: Store, admin_token: SecretStr | None) -> None:
        self._store = store
        # Not stored, so that changing the setting revokes it.
        self._configured = {tokens.digest(admin_token.get_secret_value()): _CONFIGURED} if admin_token else {}
        self._grants: dict[str, Grant] = {}
        self._tokens_seen: object = None
        self._generation = -1
        self._refreshing = threading.RLock()
        self.configs: dict[str, SiteConfig] = {}

    def refresh(self) -> None:
        """Read again the tokens and the sites that have changed."""
        with self._refreshing, self._store.database.reading() as db:
            generation = self._store.generation
            # Ids are never used again, and only a step of the clock changes a row.
            tokens_now = [
                tuple(db.execute(select(func.count(), func.sum(table.id), func.sum(table.expires))).one())
                for table in (Token, StoredSession)
            ]
            if tokens_now != self._tokens_seen:
                self._grants, self._tokens_seen = tokens.grants(db) | sessions.grants(db), tokens_now
            configs = {}
            for site in db.scalars(select(Site)).all():
                known = self.configs.get(site.name)
                current = known and (known.id, known.revision) == (site.id, site.revision)
                configs[site.name] = known if known and current else SiteConfig.of(OpenSite(db, site, 0))
            self.configs, self._generation = configs, generation

    def current(self, site: str) -> SiteConfig:
        """A site's config. It may query the database, so call it from a thread."""
        self._catch_up()
        if site not in self.configs:
            self.refresh()
        if (config := self.configs.get(site)) is None:
            raise no_site(site)
        return config

    async def config(self, site: str) -> SiteConfig:
        """A site's config, for the event loop: any query runs in a thread."""
        config = None if self._is_behind() else self.configs.get(site)
        return config or await asyncio.to_thread(self.current, site)

    async def grant(self, token: str) -> Grant:
        """What a token allows. Raises if it is unknown or has expired."""
        digest = tokens.digest(token)
        if digest not in self._configured and (self._is_behind() or digest not in self._grants):
            await asyncio.to_thread(self._catch_up if digest in self._grants else self.refresh)
        grant = self._configured.get(digest) or self._grants.get(digest)
        if grant is None:
            raise UnauthorizedError("this token is unknown, or has been revoked or used up")
        if grant.expires is not None and self._store.clock() >= grant.expires:
            raise UnauthorizedError(_why_expired(grant))
        return grant

    def _catch_up(self) -> None:
        """After a change every request comes here at once, and only the first needs to read it."""
        if self._is_behind():
            with self._refreshing:
                if self._is_behind():
                    self.refresh()

    def _is_behind(self) -> bool:
        return self._generation != self._store.generation


def _why_expired(grant: Grant) -> str:
    if grant.account:
        return "this session has expired; sign in again"
    return "this token has expired" + (f"; for another, {tokens.WAY_BACK}" if grant.role == "admin" else "")
