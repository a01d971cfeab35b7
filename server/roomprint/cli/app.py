"""Gathers the commands into one program."""

import pkgutil
from importlib import import_module
from typing import Final

import typer

from roomprint.cli import commands
from roomprint_shared.help_sections import in_sections

SECTIONS: Final = {
    "Run a server": ["demo", "serve", "work", "backup", "restore"],
    "Set up a site": [
        "site",
        "join-code",
        "home-assistant",
        "monitor",
        "upgrade-agents",
        "zone",
        "floor",
        "self-survey",
        "upload",
        "map",
        "mode",
    ],
    "Control access": ["account", "token", "audit", "admin-token", "reset-password"],
    "Manage devices": ["enrol", "devices", "import-devices", "forget", "opt-out", "opt-outs"],
    "Put a wrong room right": ["correct", "corrections", "undo-correction", "relabel"],
    "See what is happening": ["status", "watch", "where", "history", "surveys"],
    "Be told when something happens": ["alerts", "acknowledge", "close-alert", "rule", "notifier", "webhook"],
    "Count people": ["head-count", "head-counts", "delete-head-count"],
    "Locate from files, with no server": ["locate", "track", "score-track"],
    "Judge and improve a survey file": ["evaluate", "diagnose", "compare", "densify", "convert", "reproduce"],
    "Plan before buying": ["plan"],
}

app = typer.Typer(
    cls=in_sections(SECTIONS), no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


@app.callback()
def _about() -> None:
    """Passive indoor positioning: which room a Wi-Fi or BLE device is in."""


for _module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{_module.name}").app)
