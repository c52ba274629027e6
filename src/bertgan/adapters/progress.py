"""Warnings and progress on standard error: bars on a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from bertgan.domain.display import visible
from bertgan.ports import Progress

_SECONDS_BETWEEN_LINES = 30


def warn(message: str) -> None:
    """Send a warning to the logger ``bertgan``, which by default prints it on standard error."""
    logging.getLogger("bertgan").warning("Warning: %s", visible(message))


def silent(task: str, done: int, total: int) -> None:
    """Show nothing."""


def chosen(progress: bool | Progress) -> AbstractContextManager[Progress]:
    """The caller's own function, or else the display or silence."""
    if callable(progress):
        return nullcontext(progress)
    return shown() if progress else nullcontext(silent)


@contextmanager
def shown() -> Iterator[Progress]:
    """Show each task's share done and its time left."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _Lines(console)
        return
    with bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=Console().is_terminal,
        speed_estimate_period=600,
    ) as display:
        running: dict[str, bars.TaskID] = {}

        def update(task: str, done: int, total: int) -> None:
            if task not in running:
                running[task] = display.add_task(task, total=total, completed=done)
            display.update(running[task], completed=done)
            if done == total:
                display.remove_task(running.pop(task))
                console.print(f"{task}: done", highlight=False)

        yield update


class _Lines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._starts: dict[str, tuple[float, int]] = {}
        self._last_line = time.monotonic()

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        start, first = self._starts.setdefault(task, (now, done))
        if done == total:
            del self._starts[task]
            state = "done"
        elif done > first and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - start) * (total - done) / (done - first)))
            state = f"{100 * done // total}%, {left} left"
        else:
            return
        self._last_line = now
        self._console.print(f"{task}: {state}", highlight=False)
