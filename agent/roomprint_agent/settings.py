"""The server and the adapters to use: from options, the environment, or the file that `join` writes."""

import json
import os
import sys
import tomllib
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlsplit

import typer
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roomprint_agent.radios.base import AUTO
from roomprint_agent.spool import DEFAULT_LIMIT_BYTES
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import BadInputError
from roomprint_shared.validation import explain

SYSTEM_FILE: Final = Path("/etc/roomprint-agent/agent.toml")


class Settings(BaseModel):
    """The keys of agent.toml. `wifi` and `ble` are an adapter's name or address, "auto" or "off"."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    server: str | None = None
    site: str | None = None
    token: str | None = Field(None, repr=False)
    monitor: str | None = None
    ca: Path | None = None
    wifi: str = AUTO
    ble: str = AUTO
    spool: Path | None = None
    spool_mb: float = Field(DEFAULT_LIMIT_BYTES / 1e6, ge=1, le=100_000)

    @property
    def server_host(self) -> str | None:
        """The server's host name alone, for finding the interface that reaches it."""
        return urlsplit(self.server).hostname if self.server else None

    def client(self, timeout_s: float) -> SiteClient:
        """A client for the site. Raises BadInputError naming the first setting that is missing."""
        if not (self.server and self.site and self.token):
            missing = next(name for name in ("server", "site", "token") if not getattr(self, name))
            raise BadInputError(
                f"no {missing} is set: give --{missing} or ROOMPRINT_{missing.upper()}, "
                "or run `roomprint-agent join` (and use sudo, if that was run with it)"
            )
        return connect(self.server, self.site, self.token, self.ca, timeout_s)

    def save(self, path: Path) -> None:
        """Write the settings atomically. They hold a token, so only the owner can read the file."""
        values = self.model_dump(mode="json", exclude_none=True)
        # A JSON string or number is a TOML one too.
        text = "".join(
            f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items()
        )
        draft = path.with_name(f"{path.name}.draft")
        draft.unlink(missing_ok=True)
        with open(
            draft, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def connect(server: str, site: str, token: str, ca: Path | None, timeout_s: float) -> SiteClient:
    """A client for the site, after checking the address and the CA file. Nothing is sent yet."""
    try:
        if not urlsplit(server).hostname or urlsplit(server).port == 0:
            raise ValueError("it needs the form https://host:port")
    except ValueError as error:
        raise BadInputError(f"{server} is not a server's address: {error}") from error
    try:
        return SiteClient(server, site, token.strip(), ca=ca, timeout_s=timeout_s)
    except OSError as error:
        raise BadInputError(f"cannot read a CA certificate in PEM form from {ca}: {error}") from error


def default_file() -> Path:
    """The settings file: the system's for root on Linux, and otherwise the user's own."""
    if sys.platform == "linux" and os.geteuid() == 0:
        return SYSTEM_FILE
    return Path(typer.get_app_dir("roomprint-agent")) / "agent.toml"


def load_settings(file: Path | None, **given: Any) -> Settings:
    """Values that are given, and not None, win over the file's."""
    path = file or default_file()
    given = {name: value for name, value in given.items() if value is not None}
    try:
        saved = tomllib.loads(path.read_text(encoding="utf-8-sig")) if file or path.exists() else {}
        if "server" in given and given["server"].rstrip("/") != str(saved.get("server")).rstrip("/"):
            # One server's token must never be sent to another.
            saved = {name: saved[name] for name in saved.keys() - {"site", "token", "monitor", "ca"}}
        elif "token" in given:
            saved.pop("monitor", None)
        return Settings.model_validate(saved | given)
    except ValidationError as error:
        first = error.errors()[0]
        name = first["loc"][0]
        raise BadInputError(explain(first, f"--{name}" if name in given else f"{name} in {path}")) from error
    except ValueError as error:
        raise BadInputError(f"{path} is not a TOML file in UTF-8: {error}") from error


def runtime_folder() -> Path | None:
    """A private folder on tmpfs, which outlasts the process and not the boot. Only Linux has one."""
    if sys.platform != "linux":
        return None
    if of_service := os.environ.get("RUNTIME_DIRECTORY"):
        folder = Path(of_service)
    elif os.geteuid() == 0:
        folder = Path("/run/roomprint-agent")
    else:
        folder = Path(os.environ.get("XDG_RUNTIME_DIR", "/dev/shm")) / f"roomprint-agent-{os.geteuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if os.geteuid() not in (0, folder.lstat().st_uid):
        raise BadInputError(
            f"{folder} belongs to another user; set RUNTIME_DIRECTORY to a folder of your own"
        )
    return folder
