"""Putting requests in the audit log. Every API route is audited unless it is listed here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Final
from urllib.parse import unquote

from pydantic_core import from_json
from sqlalchemy import event, select
from sqlalchemy.orm import Session
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roomprint.operations.access import audit
from roomprint.operations.access.audit import Activity, Kind
from roomprint.runtime.base import Runtime
from roomprint.storage.journal import ENROLLED_PREFIX
from roomprint.storage.models import Device, Job, OptOut, Site, StoredSurvey, StoredWalk, Token

# Routes that change nothing, and whose answers say nothing of where a single device is or was.
UNAUDITED: Final = frozenset(
    {"POST /locate", "POST /prediction"}
    | {
        f"GET {path}"
        for paths in (
            ("/", "/sites", "/whoami", "/agent/install.sh", "/agent/package", "/home-assistant/integration"),
            ("/floors", "/floors/{name}", "/floors/{name}/plan", "/zones", "/zones/{name}"),
            ("/monitors", "/monitors/{name}", "/rollout", "/opt-outs"),
            ("/rules", "/rules/{name}", "/notifiers", "/notifiers/{name}"),
            ("/surveys", "/surveys/{number}", "/coverage", "/coverage/zones", "/self-survey", "/jobs"),
            ("/maps", "/maps/{radio}", "/maps/{radio}/effects"),
            ("/occupancy", "/occupancy/history", "/occupancy/periods", "/utilisation", "/gaps", "/groups"),
            ("/head-counts",),
            ("/webhooks", "/webhooks/{name}", "/tokens", "/accounts"),
        )
        for path in paths
    }
)
# Changes that come every few seconds during a walk. Their repeats are folded, as reads' are.
_FOLDED: Final = frozenset({"POST /walks/{number}/marks", "POST /walks/{number}/scans"})
_PREFIX: Final = re.compile(r"^/api/v1(/sites/\{site\})?")

# Text is recorded only from these. Any other may hold a secret, an address or a device's name.
_SAFE_PATH_PARAMETERS: Final = ("name", "number", "radio", "version")
_SAFE_FIELDS: Final = ("role", "mode", "radio", "zone", "floor", "monitor")
_SAFE_NAMES_UNDER: Final = ("/zones", "/floors", "/monitors", "/accounts")
_SAFE_OBJECTS: Final = ("retention", "recipe")
_HIDDEN: Final = "…"
# More than any body of ours has, and short enough that no entry is large.
_MAX_FIELDS: Final = 20
_MAX_CHANGES: Final = 200
_MAX_BODY_BYTES: Final = 2**20
# Rows that have no name. The entry that creates one gives its id, by which later entries refer to it.
_NUMBERED: Final[dict[type, str]] = {
    Token: "token",
    StoredSurvey: "survey",
    StoredWalk: "walk",
    OptOut: "opt_out",
    Job: "job",
}


class RequestAudit:
    """The audit entry of one request. A route finds it in the request's scope, under "audit"."""

    def __init__(self, scope: Scope) -> None:
        self.body = bytearray()
        # What a route adds to the entry, when the request alone does not say it.
        self.details: dict[str, Any] = {}
        self.device_id: int | None = None
        self._scope = scope
        self._runtime: Runtime = scope["app"].state.runtime
        self._committed = False
        self._noted: Activity | None = None

    @contextmanager
    def joining(self, db: Session, site: Site | None) -> Iterator[None]:
        """Add the entry to a transaction, so that the change and its entry commit together or not at all."""
        if self._committed or self._route in _FOLDED:
            yield
            return
        created: dict[str, int] = {}

        @event.listens_for(db, "pending_to_persistent")
        def remember(_: Session, row: Any) -> None:
            if type(row) in _NUMBERED:
                created.setdefault(_NUMBERED[type(row)], row.id)
            elif isinstance(row, Device):
                self.device_id = row.id

        @event.listens_for(db, "after_commit")
        def committed(_: Session) -> None:
            self._committed = True

        activity = self._activity("change")
        device = self._device_in(db, site)  # before a deletion or a new name
        yield
        db.flush()
        activity = replace(
            activity,
            details={**activity.details, **self.details, **created},
            site_id=site.id if site else activity.site_id,
            site=site.name if site else activity.site,
            device_id=device or self.device_id,
        )
        audit.add(db, self._runtime.store.clock(), activity)

    def answered(self, status: int) -> None:
        """Note a request that no transaction has recorded, as its response begins."""
        if self._committed or "route" not in self._scope:
            return
        if status == 403:
            self._runtime.audit_buffer.note(self._activity("refused"))
        elif status < 400 and self._route not in UNAUDITED:
            self._noted = self._activity("read" if self._route.startswith("GET ") else "change")
            self._runtime.audit_buffer.note(self._noted)

    def continued(self) -> None:
        """Note that a stream is still being sent."""
        if self._noted:
            self._runtime.audit_buffer.note(self._noted, requests=0)

    @property
    def _path(self) -> str:
        return _PREFIX.sub("", self._scope["route"].path) or "/"

    @property
    def _route(self) -> str:
        return f"{self._scope['method'].replace('HEAD', 'GET')} {self._path}"

    def _activity(self, kind: Kind) -> Activity:
        grant, parameters = self._scope["grant"], self._scope["path_params"]
        site = unquote(parameters["site"]) if "site" in parameters else grant.site
        config = self._runtime.config_cache.configs.get(site or "")
        activity = Activity(
            grant.who,
            kind,
            self._scope["route"].name.replace("_", " "),
            self._route.replace("/devices/{name}", "/devices/{device}"),
            site_id=config.id if config else None,
            site=config.name if config else None,
        )
        if kind == "refused":  # nothing in such a request has been validated
            return activity
        request = re.sub(
            r"\{(\w+)\}",
            lambda found: unquote(parameters[found[1]]) if found[1] in _SAFE_PATH_PARAMETERS else found[0],
            activity.request,
        )
        key = config.key_of_name.get(self._device_name()) if config else None
        fields = _summary(self._fields(), names=self._path.startswith(_SAFE_NAMES_UNDER))
        return replace(
            activity,
            request=request,
            details=fields | self.details,
            device_id=int(key.removeprefix(ENROLLED_PREFIX)) if key else self.device_id,
        )

    def _fields(self) -> dict[str, Any]:
        """The JSON body, if the route takes one. It is not parsed for routes whose repeats are folded."""
        if self._scope["route"].body_field is None or self._route in _FOLDED:
            return {}
        try:
            fields = from_json(self.body)
        except ValueError:  # empty, or too long to have been kept
            return {}
        return fields if isinstance(fields, dict) else {}

    def _device_name(self) -> str:
        if self._path.startswith("/devices/{name}"):
            return unquote(self._scope["path_params"]["name"]).strip()
        name = self._fields().get("device") or QueryParams(self._scope["query_string"]).get("device")
        return name.strip() if isinstance(name, str) and name.isprintable() else ""

    def _device_in(self, db: Session, site: Site | None) -> int | None:
        name = self._device_name()
        return db.scalar(select(Device.id).filter_by(site_id=site.id, name=name)) if site and name else None


class AuditMiddleware:
    """Audits every authenticated request that reaches it, whether or not its route knows."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Keep a copy of the body, and note the request as it is answered."""
        if "grant" not in scope:
            return await self._app(scope, receive, send)
        scope["audit"] = request = RequestAudit(scope)

        async def receiving() -> Message:
            message = await receive()
            request.body += message.get("body", b"")[: _MAX_BODY_BYTES - len(request.body)]
            return message

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                request.answered(message["status"])
            elif message.get("more_body"):
                request.continued()
            await send(message)

        return await self._app(scope, receiving, sending)


def summary_of_changes(changes: Sequence[tuple[str, str, dict[str, Any]]]) -> dict[str, Any]:
    """The details of a list of (method, path, body) changes to a site's plan, monitors and surveys."""
    listed = [
        {"request": f"{method} {unquote(path)}", **_summary(body, names=path.startswith(_SAFE_NAMES_UNDER))}
        for method, path, body in changes[:_MAX_CHANGES]
    ]
    return {"changes": listed} | ({"more": len(changes) - len(listed)} if len(changes) > len(listed) else {})


def _summary(fields: dict[str, Any], *, names: bool) -> dict[str, Any]:
    """Which fields were sent, with the values that cannot be private."""
    summary: dict[str, Any] = {}
    for key in [key for key in fields if re.fullmatch("[a-z_]{1,32}", key)][:_MAX_FIELDS]:
        value = fields[key]
        if value is None or (isinstance(value, int | float) and abs(value) < 2**31):
            summary[key] = value
        elif isinstance(value, str) and (key in _SAFE_FIELDS or (names and key == "name")):
            summary[key] = value[:128]
        elif isinstance(value, dict) and key in _SAFE_OBJECTS:
            summary[key] = _summary(value, names=False)
        else:
            summary[key] = _HIDDEN
    return summary
