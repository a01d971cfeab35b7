"""Who may call a route. Each route takes one of these types as a parameter."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Final
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Request
from pydantic import BeforeValidator
from sqlalchemy.orm import Session

from roomprint.api.audit import RequestAudit
from roomprint.api.conditional import ConditionalRequest
from roomprint.api.errors import DOCUMENTED_BY_REFERENCE
from roomprint.operations.access import recovery
from roomprint.operations.access.tokens import Grant, Role
from roomprint.operations.site.config import SiteConfig
from roomprint.runtime.base import Runtime
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name

API: Final = "/api/v1"
SITE: Final = f"{API}/sites/{{site}}"

PathName = Annotated[Name, BeforeValidator(unquote)]
PathId = Annotated[int, Path(ge=0, lt=2**31)]
# The OpenAPI parameter for `Caller.creates_site`.
CREATE_SITE: Final = {
    "name": "create_site",
    "in": "query",
    "description": "Create the site if it is missing, in the same transaction as a change to it.",
    "schema": {"type": "boolean"},
}


def api_router(tag: str, prefix: str = SITE) -> APIRouter:
    """A router whose routes share an OpenAPI tag and document our error responses."""
    return APIRouter(prefix=prefix, tags=[tag], responses=DOCUMENTED_BY_REFERENCE)


@dataclass(frozen=True)
class Caller:
    """A request that is allowed, and the site that it is about."""

    runtime: Runtime
    grant: Grant
    site: str
    conditional: ConditionalRequest
    audit: RequestAudit
    request: Request

    @property
    def creates_site(self) -> bool:
        """Whether the request asks, with `?create_site=true`, for a missing site to be created."""
        return self.request.query_params.get("create_site") == "true"

    def read(self) -> AbstractContextManager[OpenSite]:
        """Open the site for reading."""
        return self.conditional.guarding(self.runtime.store.read(self.site), writes=False)

    def edit(self, *, create: bool = False) -> AbstractContextManager[OpenSite]:
        """Open the site for a change to its configuration. Only an admin of all sites can `create` it."""
        create = (create or self.creates_site) and self.grant.site is None and self.grant.role == "admin"
        return self._writing(self.runtime.store.edit(self.site, create=create))

    def record(self) -> AbstractContextManager[OpenSite]:
        """Open the site for a write that leaves its configuration as it is."""
        return self._writing(self.runtime.store.record(self.site))

    @contextmanager
    def edit_server(self) -> Iterator[Session]:
        """Open a transaction for a change that belongs to no site."""
        with self.runtime.store.edit_server() as db, self.audit.joining(db, None):
            yield db

    @contextmanager
    def edit_credentials(self) -> Iterator[Session]:
        """As `edit_server`, but the change is refused if it removes the last admin credential."""
        database, configured = self.runtime.store.database, self.runtime.settings.admin_token is not None
        with self.edit_server() as db, recovery.keeping_an_admin(database, db, configured=configured):
            yield db

    def config(self) -> SiteConfig:
        """The site's cached configuration. It may query the database, so call it from a thread."""
        return self.runtime.config_cache.current(self.site)

    @contextmanager
    def _writing(self, opening: AbstractContextManager[OpenSite]) -> Iterator[OpenSite]:
        with self.conditional.guarding(opening, writes=True) as site, self.audit.joining(site.db, site.row):
            yield site


def _caller(request: Request, site: str) -> Caller:
    scope = request.scope
    runtime = request.app.state.runtime
    return Caller(runtime, scope["grant"], site, scope["conditional"], scope["audit"], request)


def _at_site(*roles: Role) -> Any:
    async def check(request: Request, site: PathName) -> Caller:
        request.scope["grant"].require(site, *roles)
        return _caller(request, site)

    return Depends(check)


async def _server_admin(request: Request) -> Caller:
    request.scope["grant"].require(None)
    return _caller(request, "")


async def _any_token(request: Request) -> Caller:
    return _caller(request, request.scope["grant"].site or "")


Admin = Annotated[Caller, _at_site()]
Reader = Annotated[Caller, _at_site("read")]
Surveyor = Annotated[Caller, _at_site("survey")]
# A surveyor must see the building, but not who is in it.
PlanReader = Annotated[Caller, _at_site("read", "survey")]
REPORTER_ROLES: Final[tuple[Role, ...]] = ("monitor", "hub")
Reporter = Annotated[Caller, _at_site(*REPORTER_ROLES)]
Hub = Annotated[Caller, _at_site("hub")]
Corrector = Annotated[Caller, _at_site("survey", "hub")]
Member = Annotated[Caller, _at_site("read", "survey", "monitor", "hub")]
ServerAdmin = Annotated[Caller, Depends(_server_admin)]
Anyone = Annotated[Caller, Depends(_any_token)]
