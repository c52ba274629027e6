"""The look that the docs' charts share."""

from pathlib import Path

import matplotlib

MEASURED = Path(__file__).parents[1] / "docs" / "measured"
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"

matplotlib.rcParams.update(
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "bertgan",
    }
)


def publish(name, lines, figure=None):
    """Write a table and any chart where the docs include them from."""
    MEASURED.mkdir(exist_ok=True)
    (MEASURED / f"{name}.md").write_text("\n".join(lines) + "\n", "utf-8")
    if figure:
        figure.savefig(MEASURED / f"{name}.svg", metadata={"Date": None})
    print("\n".join(lines))
