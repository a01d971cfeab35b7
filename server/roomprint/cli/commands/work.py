"""`roomprint work`."""

import typer

app = typer.Typer()


@app.command()
def work() -> None:
    """Run a tracker worker, for a server on several machines. It needs ROOMPRINT_NATS_URL and PostgreSQL."""
    import asyncio

    from roomprint.cli.serving import prepare_process
    from roomprint.runtime.cluster.worker import Worker
    from roomprint.settings import ServerSettings

    prepare_process()
    asyncio.run(Worker(ServerSettings.of()).run())
