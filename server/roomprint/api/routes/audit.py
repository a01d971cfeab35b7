from contextlib import suppress
from typing import Annotated

from fastapi import Query

from roomprint.api.access import API, Admin, Caller, ServerAdmin, api_router
from roomprint.operations.access import audit
from roomprint.operations.access.audit import AuditPage, AuditQuery, SiteAuditQuery
from roomprint_shared.errors import UnavailableError

router = api_router("audit log", API)


def _catch_up(caller: Caller) -> None:
    with suppress(UnavailableError):  # a full disk must not hide the entries that are stored
        caller.runtime.audit_buffer.write(counts=True)


@router.get("/sites/{site}/audit")
def read_site_audit_log(caller: Admin, query: Annotated[SiteAuditQuery, Query()]) -> AuditPage:
    """Who changed this site or read its devices' whereabouts, the newest first."""
    _catch_up(caller)
    with caller.read() as site:
        return audit.of_site(site, query)


@router.get("/audit")
def read_server_audit_log(caller: ServerAdmin, query: Annotated[AuditQuery, Query()]) -> AuditPage:
    """The audit log of every site, deleted ones included, and of the server itself."""
    _catch_up(caller)
    with caller.runtime.store.database.reading() as db:
        return audit.of_server(db, query)
