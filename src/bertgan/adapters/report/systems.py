"""Tables and a chart that set several systems' samples side by side."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bertgan.adapters.files.outputs import write_outputs
from bertgan.adapters.report import charts
from bertgan.adapters.report.formats import FORMATS
from bertgan.adapters.report.kinds import KINDS, diversity_score, quality_scores
from bertgan.adapters.report.statistics import Estimate
from bertgan.adapters.report.summary import Cell, Table
from bertgan.domain.display import decimals, escape_controls
from bertgan.ports.metric import Evaluation

Systems = Mapping[str, Evaluation]

_CHART = "quality-and-diversity.svg"


def write_systems(systems: Systems, folder: Path, inputs: Iterable[Path]) -> None:
    """Write tables with a row per system, and a chart. Earlier outputs are replaced or removed."""
    scores = list(dict.fromkeys(score for each in systems.values() for score in each.scores))
    files: dict[str, str | None] = {}
    for name, pattern in KINDS.items():
        columns = [score for score in scores if re.match(pattern, score)]
        table = Table(name, name, [_row(*each, columns) for each in systems.items()], has_sd=False)
        for suffix, serialize in FORMATS.items():
            files[f"tables/{name}.{suffix}"] = serialize(table) if columns else None
    chart = charts.svg(partial(_chart, systems)).decode() if _quality_scores(systems) else None
    write_outputs(folder, files | {_CHART: chart}, inputs)


def _row(name: str, evaluation: Evaluation, columns: list[str]) -> dict[str, Cell]:
    figures = {s: Estimate(evaluation.scores.get(s), decimals=decimals(s)) for s in columns}
    return {"File": name, "Samples": Estimate(evaluation.count, decimals=0), **figures}


def _quality_scores(systems: Systems) -> list[str]:
    return quality_scores(next(iter(systems.values())).signatures)


def _chart(systems: Systems, figure: Figure) -> None:
    """Plot BLEU against Self-BLEU, with a panel for each order and corpus."""
    scores = _quality_scores(systems)
    for score, axes in charts.quality_panels(scores, figure).items():
        for index, (name, each) in enumerate(systems.items()):
            colour, marker = charts.colour_of(index), "os^Dv<"[index % 6]
            point = np.array([each.scores[diversity_score(score)], each.scores[score]], float)
            axes.plot(*point, marker, color=colour, label=escape_controls(name))
    charts.legend(figure, list(figure.axes[0].lines), 6)
