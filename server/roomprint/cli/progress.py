"""Progress on standard error: a bar in a terminal, a line per step in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields the `progress(step, share done)` callback that long work takes."""
    console = Console(stderr=True)
    announced: set[str] = set()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def report(step: str, done: float) -> None:
            bar.update(task, description=escape(step), completed=done)
            if not console.is_terminal and step not in announced:
                announced.add(step)
                console.out(f"{done:4.0%} {step}")

        yield report
