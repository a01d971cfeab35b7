"""Gathers the commands into one program. Each imports what is heavy only when it runs."""

import logging
from typing import Final

import typer

from roomprint_agent.cli import monitor, recordings, survey
from roomprint_shared.help_sections import in_sections

SECTIONS: Final = {
    "Be a monitor": ["join", "run", "doctor", "restore"],
    "Survey a site": ["survey"],
    "Use a recording": ["decode", "replay"],
}

app = typer.Typer(
    cls=in_sections(SECTIONS), no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _commands in (monitor, survey, recordings):
    app.add_typer(_commands.app)


@app.callback()
def _about() -> None:
    """Turn this machine into a roomprint monitor, survey with it, or replay a recording."""
    logging.getLogger("roomprint_agent").setLevel(logging.INFO)
