"""The options with which a rule or a webhook names its devices and zones."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from roomprint.cli.remote import say

_REPEAT = 'Repeat it for more; "" for none.'
Devices = Annotated[list[str] | None, typer.Option(help=f"Only this device. {_REPEAT}")]
Tags = Annotated[list[str] | None, typer.Option(help=f"Only devices with this tag. {_REPEAT}")]
Zones = Annotated[list[str] | None, typer.Option(help=f"Only this zone. {_REPEAT}")]
Groups = Annotated[list[str] | None, typer.Option(help=f"Only this group of zones, or floor. {_REPEAT}")]


def given(**lists: list[str] | None) -> dict[str, Any]:
    """The fields of the repeated options that were used. An empty text empties its list."""
    return {field: list(filter(None, names)) for field, names in lists.items() if names}


def in_words(stored: Mapping[str, Any]) -> str:
    """What a rule or a webhook names, such as "tag pump, group ICU"."""
    fields = ("devices", "tags", "zones", "groups", "monitors")
    return ", ".join(f"{field[:-1]} {name}" for field in fields for name in stored.get(field, ()))


def warn(stored: Iterable[Mapping[str, Any]]) -> None:
    """Print the warnings that these have."""
    for each in stored:
        if each["warning"]:
            say(f"{each['name']}: {each['warning']}")
