"""What the commands that edit a site share. `kind` is the word in a path, such as "zones"."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from roomprint.cli.remote import confirm, say

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient


def put_all(client: "SiteClient", kind: str, bodies: Mapping[str, Mapping[str, Any]]) -> None:
    """Create or change several things, by name, in one transaction."""
    changes = [{"method": "PUT", "path": _path(kind, name), "body": body} for name, body in bodies.items()]
    client.call("POST", "/changes", {"changes": changes})


def put(client: "SiteClient", kind: str, name: str, fields: Mapping[str, Any]) -> Any:
    """Create or change one thing, and return it as it was saved."""
    return client.call("PUT", _path(kind, name), fields)


def change(client: "SiteClient", kind: str, name: str, fields: Mapping[str, Any]) -> None:
    """Change a thing that must exist: a plain `PUT` of a misspelt name would create it."""
    stored = client.call("GET", path := _path(kind, name))
    client.request("PUT", path, json=fields, headers={"If-Match": stored["etag"]})


def rename(client: "SiteClient", kind: str, name: str, new_name: str) -> None:
    """Give an existing thing a new name."""
    change(client, kind, name, {"name": new_name})
    say(f"Renamed {name} to {new_name}.")


def delete(client: "SiteClient", kind: str, name: str, question: str, *, yes: bool) -> None:
    """Ask, and then delete a thing unless someone has changed it meanwhile."""
    stored = client.call("GET", path := _path(kind, name))
    confirm(question, yes=yes)
    client.request("DELETE", path, headers={"If-Match": stored["etag"]})
    say(f"Deleted {stored['name']}.")


def _path(kind: str, name: str) -> str:
    from roomprint_shared.client import segment

    return f"/{kind}/{segment(name)}"
