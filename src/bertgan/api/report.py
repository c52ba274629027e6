"""Reports on runs and studies."""

from collections.abc import Iterable
from pathlib import Path

from bertgan.adapters.report.contest import differing
from bertgan.adapters.report.summary import Table
from bertgan.services.report import Report

__all__ = ["Report", "Table", "differing", "write_report"]


def write_report(
    *folders: str | Path, out: str | Path | None = None, seeds: Iterable[int] = ()
) -> Path:
    """Report on a run or a study, or on several side by side, and return the page's path.

    This writes ``report.html``, and each table as CSV, Markdown and LaTeX under ``tables/``, into
    ``out``. By default ``out`` is the folder itself if there is one, or ``comparison`` if there are
    several. The report names unfinished seeds, and any of ``seeds`` that a study lacks.

    :raises BertganError: If a study's trials differ in their settings or their scores' signatures,
        or if one has lost a file.
    """
    return Report(*folders, seeds=seeds).write(out)
