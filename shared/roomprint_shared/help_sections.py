"""Lists a program's commands by task in its `--help`."""

from collections.abc import Mapping, Sequence
from typing import Any

from typer.core import TyperCommand, TyperGroup


def in_sections(sections: Mapping[str, Sequence[str]]) -> type[TyperGroup]:
    """A `cls` for `typer.Typer` that shows these headings and command names, in this order.

    A command that is in no section comes last, under "Commands".
    """

    class Sectioned(TyperGroup):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            ordered = {}
            for heading, names in sections.items():
                for name in names:
                    command = ordered[name] = self.commands[name]
                    if isinstance(command, TyperCommand | TyperGroup):
                        command.rich_help_panel = heading
            self.commands = {**ordered, **self.commands}

    return Sectioned
