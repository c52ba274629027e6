"""The thesis's judge, on a tiny adaptive model that fairseq itself trains."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from bertgan import BertganError, Experiment
from bertgan.adapters.progress import silent
from bertgan.thesis.fairseq import FairseqJudge, FairseqPerplexity
from tests import toys

VARIABLE = "BERTGAN_FAIRSEQ_PYTHON"
TRAINING = """
    --task language_modeling --arch transformer_lm_wiki103 --criterion adaptive_loss --cpu
    --ddp-backend legacy_ddp --decoder-layers 1 --decoder-attention-heads 2 --decoder-embed-dim 32
    --decoder-input-dim 32 --decoder-output-dim 32 --decoder-ffn-embed-dim 32
    --adaptive-input-cutoff 6,8 --adaptive-softmax-cutoff 6,8 --optimizer adam --lr 0.01
    --max-update 20 --tokens-per-sample 64 --max-tokens 256 --sample-break-mode eos
    --no-epoch-checkpoints --disable-validation
"""
# fairseq's prefetching thread can abort the process as it exits.
NO_PREFETCH = "--num-workers 0 --data-buffer-size 0"


@pytest.fixture(scope="module")
def python():
    if not (path := os.environ.get(VARIABLE)):
        pytest.skip(f"{VARIABLE} does not name the Python of an environment that has fairseq")
    return path


def fairseq(python, folder, command, arguments):
    program = [python, "-m", f"fairseq_cli.{command}", *arguments.split()]
    done = subprocess.run(program, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def folder(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fairseq")
    (folder / "train").write_text("".join(f"{text} .\n" for text in toys.sentences(200)))
    (folder / "test").write_text("a b c .\n")
    files = "--only-source --trainpref train --validpref test --testpref test --destdir ."
    fairseq(python, folder, "preprocess", files)
    fairseq(python, folder, "train", f". --save-dir . {TRAINING} {NO_PREFETCH}")
    (folder / "checkpoint_last.pt").rename(folder / "model.pt")
    return folder


@pytest.fixture(scope="module")
def judge(folder):
    return FairseqJudge(f"fairseq:{folder}")


@pytest.mark.slow
def test_perplexity_is_that_of_fairseqs_own_command(python, folder, judge):
    options = ". --path model.pt --cpu --sample-break-mode eos --batch-size 1 --output-word-probs"
    log = fairseq(python, folder, "eval_lm", f"{options} {NO_PREFETCH}")
    words = re.findall(r"(\S+) \[(-\d+\.\d+)\]", log)
    assert [word for word, _ in words] == ["a", "b", "c", ".", "</s>"]
    expected = np.exp(-np.mean([float(score) for _, score in words[:-1]]))
    # Moses parts the full stop from its word.
    scores = FairseqPerplexity(judge, silent, cased=False).measure(["A b c.", ""])
    assert scores.values["perplexity"] == pytest.approx(expected, rel=1e-4)
    assert "leaves out 1 of 2" in scores.warnings[0]


@pytest.mark.slow
def test_case_counts_if_asked_and_unknown_words_are_one_token(judge):
    def score(text):
        return FairseqPerplexity(judge, silent, cased=True).measure([text]).values["perplexity"]

    assert score("A b") == score("Köln b") != score("a b")


@pytest.mark.slow
def test_a_trial_loads_the_judge_once(python, folder, judge, toy_settings, tmp_path, monkeypatch):
    counting = tmp_path / "python"
    counting.write_text(f'#!/bin/sh\necho started >> "$0.log"\nexec "{python}" "$@"\n')
    counting.chmod(0o755)
    monkeypatch.setenv(VARIABLE, str(counting))
    experiment = Experiment(**toy_settings, **{"scoring.judge": f"fairseq:{folder}/model.pt"})
    result = experiment.run(tmp_path / "run", progress=False)
    assert (tmp_path / "python.log").read_text() == "started\n"
    for name, stage in result.stages.items():
        # Another test holds this judge to fairseq's own command.
        expected = np.nanmean(np.exp(judge.log_perplexities(result.samples[name])))
        assert stage.scores["perplexity"] == pytest.approx(expected, rel=1e-4)
        assert "judge:fairseq:" in stage.signatures["perplexity"]
    assert "fairseq" in json.loads((result.folder / "manifest.json").read_text())["versions"]


@pytest.mark.slow
def test_a_damaged_checkpoint_is_named(folder, tmp_path):
    shutil.copy(folder / "dict.txt", tmp_path)
    (tmp_path / "model.pt").write_bytes((folder / "model.pt").read_bytes()[:1000])
    with pytest.raises(BertganError, match=r"Check .*model\.pt"):
        FairseqJudge(f"fairseq:{tmp_path}").log_perplexities(["a"])


@pytest.mark.parametrize(
    ("value", "message"),
    [("", f"needs {VARIABLE}"), ("nowhere", "cannot be run"), (sys.executable, "No module named")],
    ids=["unset", "missing", "without fairseq"],
)
def test_a_missing_environment_stops_the_run_before_any_work(
    bertgan, config, tmp_path, monkeypatch, value, message
):
    for name in "model.pt", "dict.txt":
        (tmp_path / name).touch()
    monkeypatch.setenv(VARIABLE, value)
    done = bertgan("run", config, "--set", "scoring.judge=fairseq:.")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not (tmp_path / "runs").exists()
