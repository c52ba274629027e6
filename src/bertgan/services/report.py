"""A report on runs and studies."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from bertgan.adapters.files.outputs import PAGE, write_outputs
from bertgan.adapters.report import summary
from bertgan.adapters.report.arms import Arm
from bertgan.adapters.report.contest import comparisons
from bertgan.adapters.report.folders import read_arms
from bertgan.adapters.report.formats import FORMATS
from bertgan.adapters.report.verdict import verdict
from bertgan.adapters.runs import migrate
from bertgan.paths import expand_user
from bertgan.services.destination import require_safe_folder


class Report:
    """The scores of a run or a study, or of several side by side. See :func:`write_report`."""

    def __init__(self, *folders: str | Path, seeds: Iterable[int] = ()) -> None:
        self._arms = read_arms(folders, seeds)
        self._out = folders[0] if len(folders) == 1 else "comparison"
        self._subject = expand_user(folders[0]).resolve() if len(self._arms) == 1 else None
        #: What the first study gained over each other with the same seeds, and then each verdict.
        self.verdicts: list[str] = comparisons(self._arms) + [
            f"{arm.name}: " * (len(self._arms) > 1) + verdict(arm) for arm in self._arms
        ]
        #: The tables of scores. Each has a ``title``, ``headings`` and rows of ``texts()``.
        self.tables: list[summary.Table] = summary.score_tables(self._arms)
        #: Warnings about missing seeds, from the metrics, and about scores that cannot be compared.
        self.warnings: list[str] = list(summary.report_warnings(self._arms))

    def write(self, out: str | Path | None = None) -> Path:
        """Write the page and the tables, and return the page's path."""
        require_safe_folder(out := expand_user(out or self._out), self._subject)
        tables = {table.name: table for table in (summary.sample_table(self._arms), *self.tables)}
        # An earlier report may have had more tables than this one.
        files = {
            f"tables/{name}.{suffix}": serialize(tables[name]) if name in tables else None
            for name in summary.TABLE_NAMES
            for suffix, serialize in FORMATS.items()
        }
        return write_page(self._arms, out, files)


def write_page(arms: list[Arm], folder: Path, tables: Mapping[str, str | None]) -> Path:
    from bertgan.adapters.report.page import page  # matplotlib is slow to import

    migrate.register_old_report(folder)
    write_outputs(folder, {**tables, PAGE: page(arms)})
    return folder / PAGE


def has_page(folder: Path) -> bool:
    """Return whether the folder has a report page that is not truncated."""
    page = folder / PAGE
    return page.is_file() and page.read_bytes().rstrip().endswith(b"</html>")
