"""Tiny models and data that several suites use. Frameworks are imported only where needed."""

import os
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w
from hypothesis import settings

from bertgan import process
from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.cli import main
from tests import toys
from tests.release.stored import examples

# JAX would otherwise claim most of a GPU that the tests share with PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Many tests call the command in this process. The others should not depend on their order.
process.claim()
process.share_cores()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-gpu",
        action="store_true",
        help="Fail, instead of skipping, the GPU tests of a backend that sees no GPU.",
    )


@pytest.fixture(scope="session")
def bert_tiny():
    return fetch("google/bert_uncased_L-2_H-128_A-2").folder


@pytest.fixture(scope="session")
def toy_bert(tmp_path_factory):
    return toys.save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def roomy_bert(tmp_path_factory):
    """The same toy, with room for text that it must spell in bytes."""
    return toys.save_bert(tmp_path_factory.mktemp("roomy"), positions=64)


@pytest.fixture(scope="session")
def toy_classifier(tmp_path_factory):
    return toys.save_classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="session")
def random_tiny(tmp_path_factory):
    """BERT-Tiny's shape, for tests that must also run on a GPU with no network."""
    return toys.save_random_bert(
        tmp_path_factory.mktemp("random-tiny"),
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=512,
        initializer_range=0.1,
    )


@pytest.fixture(scope="session", params=["distilbert", "roberta", "xlm-roberta", "modernbert"])
def toy_encoder(request, tmp_path_factory):
    return toys.save_encoder(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="session")
def toy_gpt(tmp_path_factory):
    return toys.save_gpt(tmp_path_factory.mktemp("gpt"))


@pytest.fixture(scope="session")
def toy_gpt2(tmp_path_factory):
    return toys.save_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="session")
def toy_settings(toy_bert, toy_gpt, toy_gpt2, tmp_path_factory):
    """A whole trial that takes a second and needs no network."""
    corpus = tmp_path_factory.mktemp("corpus") / "toy.txt"
    corpus.write_text("\n".join(toys.sentences(60)))
    return {
        "preset": "thesis",
        "model": str(toy_bert),
        "device": "cpu",
        "data": {"corpora": [f"toy={corpus}"], "min_ids": 3, "max_ids": 10},
        "sampling": {
            "count": 7,
            "length": 4,
            "steps": 40,
            "batch_size": 3,
            "special_tokens": False,
        },
        "baseline": {"model": str(toy_gpt)},
        "training": {"epochs": 2, "batches": 3, "batch_size": 4, "generator": {"rate": 0.01}},
        "validation": {"batches": 1, "count": 2, "steps": 10},
        "scoring": {"judge": str(toy_gpt2), "bleu_order": 2},
    }


@pytest.fixture
def config(toy_settings, tmp_path, monkeypatch):
    """The name of a file of the toy settings, in a new working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy.toml").write_text(tomli_w.dumps(toy_settings))
    return "toy.toml"


@pytest.fixture(scope="session")
def data_dir():
    if not (folder := os.environ.get("BERTGAN_DATA_DIR")):
        pytest.skip("BERTGAN_DATA_DIR does not name a folder with the thesis's two corpora")
    return Path(folder)


@pytest.fixture
def bertgan(monkeypatch, capsys):
    """Runs the command in this process, and returns its exit status and both outputs."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["bertgan", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def small_gpt2(tmp_path_factory):
    """GPT-2's tokeniser, with a tiny random model."""
    return toys.shrunk(fetch("distilbert/distilgpt2").folder, tmp_path_factory.mktemp("small-gpt2"))


@pytest.fixture
def run_examples(bertgan, bert_tiny, small_gpt2, tmp_path, monkeypatch):
    """Runs a page's examples with small models in place of the large ones, and counts them."""
    monkeypatch.setattr(
        checkpoints, "_download", lambda name, revision: small_gpt2 if "gpt" in name else bert_tiny
    )
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[1] / "examples", "examples")

    def run(page):
        blocks = examples(page.read_text("utf-8"))
        for language, code in blocks:
            if language == "python":
                exec(code, {})
                continue
            for line in code.replace("\\\n", "").splitlines():
                command, _, file = line.partition(" > ")
                program, *arguments = shlex.split(command, comments=True)
                done = bertgan(*arguments)
                assert (program, done.status) == ("bertgan", 0), (line, done.err)
                if file:
                    Path(file).write_text(done.out, "utf-8")
        return len(blocks)

    return run
