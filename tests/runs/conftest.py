import shutil
from pathlib import Path

import pytest

from bertgan import Experiment
from tests import toys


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


@pytest.fixture(scope="session")
def toy_pairs(tmp_path_factory):
    """The settings that name a small table of prompts and answers."""
    texts, path = dict.fromkeys(toys.sentences(60)), tmp_path_factory.mktemp("pairs") / "toy.csv"
    rows = (f"{text},{answer}\n" for text in texts for answer in (text[::-1], text[:3]))
    path.write_text("q,a\n" + "".join(rows))
    return {"data.corpora": [str(path)], "data.prompt_column": "q"}


@pytest.fixture(scope="session")
def toy_texts(tmp_path_factory):
    """The settings of a small trial on plain text."""
    path = tmp_path_factory.mktemp("texts") / "toy.txt"
    path.write_text("\n".join(toys.sentences(200)))
    return {"data.corpora": [str(path)], "scoring.judge": "none", "sampling.count": 40}
