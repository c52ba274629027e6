"""``bertgan download``."""

from bertgan.cli import common


def download(source: common.Preset = "quick", changes: common.Changes = None) -> None:
    """Fetch the models and corpora that a trial needs, so that it can run with no network."""
    for name, path in common.experiment(source, changes).download().items():
        print(f"{name}\t{path}")
