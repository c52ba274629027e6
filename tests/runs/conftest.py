import shutil
from pathlib import Path

import pytest

from bertgan import Experiment


@pytest.fixture(scope="session")
def whole(toy_settings, tmp_path_factory):
    """The toy trial, never stopped."""
    return Experiment(**toy_settings).run(tmp_path_factory.mktemp("whole"), progress=False)


@pytest.fixture
def inputs(toy_settings, tmp_path):
    """Copies a corpus and the models into a folder, and gives the experiment that uses them."""

    def at(name, corpus="toy.txt"):
        folder = tmp_path / name
        models = {
            "model": toy_settings["model"],
            "baseline.model": toy_settings["baseline"]["model"],
            "scoring.judge": toy_settings["scoring"]["judge"],
        }
        paths = {key: shutil.copytree(path, folder / key) for key, path in models.items()}
        original = Path(toy_settings["data"]["corpora"][0].partition("=")[2])
        paths["data.corpora"] = [shutil.copy(original, folder / corpus)]
        return Experiment(**toy_settings | paths)

    return at
