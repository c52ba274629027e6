"""Reports on runs and studies."""

from collections.abc import Iterable
from pathlib import Path

from bertgan.adapters.report.summary import Table
from bertgan.services.report import Report

__all__ = ["Report", "Table", "write_report"]


def write_report(
    *folders: str | Path, out: str | Path | None = None, seeds: Iterable[int] = ()
) -> Path:
    """Report on a run or a study, or on several side by side. Returns the page's path.

    Writes ``report.html``, and each table as CSV, Markdown and LaTeX under ``tables/``, into
    ``out``. That is by default the one folder, or ``comparison`` for several. The report names
    unfinished seeds, and any of ``seeds`` that a study lacks. Raises :class:`BertganError` if
    a study's trials differ in their settings or signatures, or if one has lost a file.
    """
    return Report(*folders, seeds=seeds).write(out)
