"""The report as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from threading import Lock

from jinja2 import Environment, PackageLoader, StrictUndefined

from bertgan.adapters.report import charts, summary
from bertgan.adapters.report.arms import Arm, published
from bertgan.adapters.report.contest import comparisons
from bertgan.adapters.report.kinds import quality_scores
from bertgan.adapters.report.verdict import verdict
from bertgan.domain.display import escape_controls

# matplotlib's settings and fonts belong to the whole process, so threads draw in turn.
_MATPLOTLIB_LOCK = Lock()


def page(arms: Sequence[Arm]) -> str:
    """Return the HTML of the report on these runs or studies."""
    with _MATPLOTLIB_LOCK:
        training = charts.svg(partial(charts.training, arms))
        plotted = any(quality_scores(arm.signatures) for arm in arms)
        quality = charts.svg(partial(charts.quality_and_diversity, arms)) if plotted else b""
    loader = PackageLoader("bertgan.adapters.report", "")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    html = templates.get_template("page.html").render(
        arms=arms,
        verdicts=list(map(verdict, arms)),
        between=comparisons(arms),
        papers={paper.note for arm in arms if (paper := published([arm]))},
        cautions=list(summary.report_warnings(arms)),
        scores=summary.score_tables(arms),
        samples=summary.sample_table(arms),
        window=charts.WINDOW,
        training=b64encode(training).decode(),
        quality=b64encode(quality).decode(),
    )
    return escape_controls(html)
