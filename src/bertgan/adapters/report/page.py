"""The report as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from threading import Lock

from jinja2 import Environment, PackageLoader, StrictUndefined

from bertgan.adapters.report import charts, summary
from bertgan.adapters.report.arms import Arm
from bertgan.adapters.report.verdict import verdict
from bertgan.domain.display import visible
from bertgan.thesis import published

# matplotlib's settings and fonts belong to the whole process, so threads draw in turn.
_DRAWING = Lock()


def page(arms: Sequence[Arm]) -> str:
    """The HTML of the report on these runs or studies."""
    with _DRAWING:
        training = charts.svg(charts.training, arms)
        quality = charts.svg(charts.quality_and_diversity, arms)
    loader = PackageLoader("bertgan.adapters.report", "")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    html = templates.get_template("page.html").render(
        arms=arms,
        verdicts=list(map(verdict, arms)),
        thesis=any(arm.preset == "thesis" for arm in arms),
        cautions=list(summary.cautions(arms)),
        scores=summary.score_tables(arms),
        samples=summary.sample_table(arms),
        window=published.WINDOW,
        training=b64encode(training).decode(),
        quality=b64encode(quality).decode(),
    )
    return visible(html)
