"""Warnings and progress on standard error: bars on a terminal, and lines in a notebook or a log."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from bertgan.domain.display import escape_controls
from bertgan.ports.store import Progress

_SECONDS_BETWEEN_LINES = 30
#: If ``progress`` is ``None``, progress is shown once a call has taken this many seconds.
_DELAY_SECONDS = 3


def warn(message: str) -> None:
    """Send a warning to the logger ``bertgan``, which by default prints it on standard error."""
    logging.getLogger("bertgan").warning("Warning: %s", escape_controls(message))


def silent(task: str, done: int, total: int) -> None:
    """Show nothing."""


def progress_context(progress: bool | Progress | None) -> AbstractContextManager[Progress]:
    """Return a context that yields the progress callback for a ``progress`` argument.

    A function is used as it is. ``True`` shows progress at once, ``None`` shows it after a delay,
    and ``False`` shows none.
    """
    if callable(progress):
        return nullcontext(progress)
    # The displays of several threads would write over each other.
    if progress or (progress is None and threading.current_thread() is threading.main_thread()):
        console = Console(stderr=True)
        show_from = time.monotonic() + (0 if progress else _DELAY_SECONDS)
        if console.is_terminal:
            return _bars(console, show_from)
        return nullcontext(_ProgressLines(console.is_jupyter, show_from, requested=bool(progress)))
    return nullcontext(silent)


@contextmanager
def _bars(console: Console, show_from: float) -> Iterator[Progress]:
    """Yield a callback that draws a bar for each task, from the time ``show_from`` on."""
    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=Console().is_terminal,
        speed_estimate_period=600,
    )
    running: dict[str, bars.TaskID] = {}

    def update(task: str, done: int, total: int) -> None:
        if task not in running:
            running[task] = display.add_task(task, total=total, completed=done)
        display.update(running[task], completed=done)
        if done < total and time.monotonic() >= show_from:
            display.start()
        if done == total:
            display.remove_task(running.pop(task))
            if display.live.is_started:
                console.print(f"{task}: done", highlight=False)

    try:
        yield update
    finally:
        if display.live.is_started:
            display.stop()


class _ProgressLines:
    """Prints progress as occasional lines. In a notebook, each line overwrites the last."""

    def __init__(self, notebook: bool, show_from: float, requested: bool) -> None:
        self._notebook = notebook
        self._has_output = requested
        self._width = 0
        self._interval = 0.5 if notebook else _SECONDS_BETWEEN_LINES
        self._next_line = show_from + requested * self._interval
        self._starts: dict[str, tuple[float, int]] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        start, first = self._starts.setdefault(task, (now, done))
        if done == total:
            del self._starts[task]
            if self._has_output:
                self._print(f"{task}: done", now, keep=True)
        elif done > first and now >= self._next_line:
            left = timedelta(seconds=round((now - start) * (total - done) / (done - first)))
            self._print(f"{task}: {100 * done // total}%, {left} left", now, not self._notebook)

    def _print(self, line: str, now: float, keep: bool) -> None:
        print(line.ljust(self._width), end="\n" if keep else "\r", file=sys.stderr, flush=True)
        self._has_output = True
        self._next_line = now + self._interval
        self._width = 0 if keep else len(line)
