"""Gathers the commands into one program."""

import pkgutil
from importlib import import_module

import typer

from roomprint.cli import commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _about() -> None:
    """Passive indoor positioning: which room a Wi-Fi or BLE device is in."""


for _module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{_module.name}").app)
