"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Config = Annotated[
    Path | None,
    Option(envvar="ROOMPRINT_AGENT_CONFIG", help="A settings file; by default the one `join` wrote."),
]
Server = Annotated[str | None, Option(envvar="ROOMPRINT_SERVER", help="Such as https://roomprint.lan:8000.")]
Site = Annotated[str | None, Option(envvar="ROOMPRINT_SITE")]
Token = Annotated[
    str | None, Option(envvar="ROOMPRINT_TOKEN", help="Prefer the variable: other users can see options.")
]
Ca = Annotated[Path | None, Option(envvar="ROOMPRINT_CA", help="The PEM certificate of a private CA.")]
Monitor = Annotated[str | None, Option(envvar="ROOMPRINT_MONITOR", help="By default, the token's own.")]
Wifi = Annotated[
    str | None, Option(envvar="ROOMPRINT_WIFI", help="An interface or its address, auto or off.")
]
Ble = Annotated[str | None, Option(envvar="ROOMPRINT_BLE", help="An adapter or its address, auto or off.")]
