"""Real processes, in which some frameworks cannot be imported."""

import json
import subprocess
import sys

import pytest
from nltk.translate.bleu_score import corpus_bleu

from bertgan import Experiment
from bertgan.domain.text.words import spaced
from bertgan.services.trial.building import task_of

pytestmark = pytest.mark.slow

OTHERS = {"torch": ["jax", "jaxlib", "flax", "optax"], "jax": ["torch", "transformers"]}


def words(text):
    return spaced(text.lower().replace("\u2019", "'")).split()


def without(modules, *arguments):
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
        "from bertgan.cli import main; main()"
    )
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("backend", OTHERS)
def test_the_tiny_preset_needs_only_its_own_backend(bertgan, backend, tmp_path):
    done = without(OTHERS[backend], "run", "tiny", "--backend", backend, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "before after baseline real" in " ".join(done.stdout.split())
    assert str(tmp_path) in done.stdout
    assert "training: done" in done.stderr
    # So short a run leaves its discriminator near chance, and nothing else deserves a warning.
    [warning] = [line for line in done.stderr.splitlines() if "Warning" in line]
    assert "The discriminator can hardly tell real text" in warning
    [held_out] = task_of(Experiment.from_preset("tiny").config).text.references().values()
    corpus = list(map(words, held_out))
    for stage, found in json.loads((tmp_path / "results.json").read_text())["stages"].items():
        texts = (tmp_path / f"samples/{stage}.txt").read_text("utf-8").split("\n")[:-1]
        assert texts[0] in done.stdout or stage == "real"
        samples = list(map(words, texts))
        others = [samples[:n] + samples[n + 1 :] for n in range(len(samples))]
        for name, references in ("bleu/starter", [corpus] * len(samples)), ("self_bleu", others):
            expected = 100 * corpus_bleu(references, samples, [0.5, 0.5])
            assert found["scores"][name] == pytest.approx(expected)
            assert expected > 1e-3, "no bigram matches, so the preset shows a new user nothing"
    generated = bertgan("generate", "--model", tmp_path / "generator", "-n", 3, "--length", 6)
    assert (generated.status, len(generated.out.splitlines())) == (0, 3)


@pytest.mark.parametrize(("backend", "cure"), [("jax", 'install ".[jax]"'), ("torch", "install .")])
def test_a_missing_backend_says_what_to_install(toy_bert, backend, cure):
    done = without([backend], "generate", "--model", toy_bert, "--length=4", "--backend", backend)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cure in done.stderr


def test_scoring_needs_no_backend(tmp_path):
    (tmp_path / "a.txt").write_text("the end of the day\nthe end of the day .\n")
    modules = OTHERS["torch"] + OTHERS["jax"]
    done = without(modules, "score", tmp_path / "a.txt", "--ref=starter", "--json")
    assert json.loads(done.stdout)["count"] == 2


@pytest.mark.parametrize("command", [["generate", "--length=4"], ["fill", "a [MASK] b"]])
def test_sampling_from_a_fast_family_needs_no_transformers(bertgan, toy_bert, command):
    arguments = *command, "--model", toy_bert, "--seed=1"
    done = without(["transformers"], *arguments)
    assert (done.returncode, done.stdout) == (0, bertgan(*arguments).out)


def test_scoring_without_a_model_imports_no_slow_library(tmp_path):
    (texts := tmp_path / "texts.txt").write_text("the cat sat on the mat\nthe cat sat on a rug\n")
    done = without(["torch", "transformers", "jax", "ml_dtypes", "matplotlib"], "score", texts)
    assert done.returncode == 0, done.stderr
    assert "self_bleu" in done.stdout
