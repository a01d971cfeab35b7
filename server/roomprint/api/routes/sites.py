from roomprint.api.access import API, Admin, Anyone, Member, PlanReader, api_router
from roomprint.operations.access.tokens import Role, Strangers
from roomprint.operations.schema import Output
from roomprint.operations.site import sites
from roomprint.operations.site.settings import SiteSettings
from roomprint.operations.site.sites import SiteInfo

router = api_router("sites", API)


class Sites(Output):
    """The names of sites."""

    sites: list[str]


class Whoami(Output):
    """What a token or a session may do. With no `site`, it is for every site."""

    role: Role
    site: str | None
    monitor: str | None
    account: str | None
    strangers: Strangers
    expires: float | None
    time: float


@router.get("/whoami")
async def whoami(caller: Anyone) -> Whoami:
    """What this token is. With no `site`, it is for every site."""
    return Whoami(**vars(caller.grant), time=caller.runtime.store.clock())


@router.get("/sites")
def list_sites(caller: Anyone) -> Sites:
    """The sites that this token may use."""
    return Sites(sites=[caller.site] if caller.site else sites.names(caller.runtime.store))


@router.put("/sites/{site}")
def put_site(caller: Admin, settings: SiteSettings | None = None) -> SiteInfo:
    """Create a site, or change the settings given. `{}` is enough."""
    with caller.edit(create=True) as site:
        sites.configure(site, settings or SiteSettings())
        return sites.describe(site)


@router.get("/sites/{site}")
def get_site(caller: PlanReader) -> SiteInfo:
    """A site's settings, its active map versions, and what those maps still lack."""
    with caller.read() as site:
        return sites.describe(site)


@router.delete("/sites/{site}", status_code=204)
def delete_site(caller: Admin) -> None:
    """Delete a site, with its plans, surveys, maps, devices and history."""
    with caller.edit() as site:
        sites.delete(site)


@router.get("/sites/{site}/whoami")
async def whoami_at_site(caller: Member) -> Whoami:
    """Also checks that the site exists, and that the token is for it."""
    await caller.runtime.config_cache.config(caller.site)
    return Whoami(**vars(caller.grant) | {"site": caller.site}, time=caller.runtime.store.clock())
