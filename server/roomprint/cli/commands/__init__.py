"""One module per group of commands, each with a `typer.Typer` named `app`.

Commands import what they need when they run, so that `--help` is quick and serving never loads openTSNE.
"""
