"""One progress bar for a whole run, drawn on stderr if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes what is being worked on, and how many items are done, in fractions of one.
ShowProgress = Callable[[str, float], None]


@contextmanager
def progress_bar(total: int, quiet: bool = False) -> Iterator[ShowProgress]:
    if quiet or not sys.stderr.isatty():
        yield lambda name, done: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Lines for a terminal must go above the bar; lines for a pipe must stay in the pipe.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda name, done: bar.update(task, description=name, completed=done)
