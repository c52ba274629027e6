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

from bertgan.domain.display import visible
from bertgan.ports import Progress

_SECONDS_BETWEEN_LINES = 30
#: A call that has not asked for progress shows it once it has taken this many seconds.
_PATIENCE = 3


def warn(message: str) -> None:
    """Send a warning to the logger ``bertgan``, which by default prints it on standard error."""
    logging.getLogger("bertgan").warning("Warning: %s", visible(message))


def silent(task: str, done: int, total: int) -> None:
    """Show nothing."""


def chosen(progress: bool | Progress | None) -> AbstractContextManager[Progress]:
    """The caller's own function, the display, or silence. With ``None``, a short call is silent."""
    if callable(progress):
        return nullcontext(progress)
    # The displays of several threads would write over each other.
    if progress or (progress is None and threading.current_thread() is threading.main_thread()):
        console, since = Console(stderr=True), time.monotonic() + (0 if progress else _PATIENCE)
        if console.is_terminal:
            return _bars(console, since)
        return nullcontext(_Lines(console.is_jupyter, since, asked=bool(progress)))
    return nullcontext(silent)


@contextmanager
def _bars(console: Console, since: float) -> Iterator[Progress]:
    """Each task's share done and its time left, from the time ``since`` on."""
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
        if done < total and time.monotonic() >= since:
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


class _Lines:
    """A line now and then. In a notebook, each takes the place of the one before."""

    def __init__(self, notebook: bool, since: float, asked: bool) -> None:
        self._notebook, self._speaking, self._width = notebook, asked, 0
        self._pause = 0.5 if notebook else _SECONDS_BETWEEN_LINES
        self._next_line = since + asked * self._pause
        self._starts: dict[str, tuple[float, int]] = {}

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        start, first = self._starts.setdefault(task, (now, done))
        if done == total:
            del self._starts[task]
            if self._speaking:
                self._print(f"{task}: done", now, stays=True)
        elif done > first and now >= self._next_line:
            left = timedelta(seconds=round((now - start) * (total - done) / (done - first)))
            self._print(f"{task}: {100 * done // total}%, {left} left", now, not self._notebook)

    def _print(self, line: str, now: float, stays: bool) -> None:
        print(line.ljust(self._width), end="\n" if stays else "\r", file=sys.stderr, flush=True)
        self._speaking, self._next_line = True, now + self._pause
        self._width = 0 if stays else len(line)
