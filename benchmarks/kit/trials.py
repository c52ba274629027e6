"""Whole trials on each backend, by the command, with nothing set that would change its path."""

import json
import subprocess
import sys

import pytest

from benchmarks.kit.overlay import MODEL, ROOT
from bertgan.adapters.runs.run_folder import RunFolder
from tests import stock

# The thesis's sampling.
FULL_SIZE = {"sampling.count": 1000, "sampling.sampler": "gibbs", "sampling.length": 40}


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    """A random GPT-2 that reads bytes, as baseline and judge. A real one would not fit the kit."""
    import torch
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

    folder, tokens = (
        tmp_path_factory.mktemp("gpt"),
        [*sorted(ByteLevel.alphabet()), "<|endoftext|>"],
    )
    GPT2Tokenizer({token: n for n, token in enumerate(tokens)}, []).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"vocab_size": 257, "n_embd": 64, "n_layer": 2, "n_head": 2}
    GPT2LMHeadModel(GPT2Config(**shape, bos_token_id=256, eos_token_id=256)).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_trial(backend, gpt, pytestconfig, tmp_path, record_property, capfd):
    rehearsal, out = pytestconfig.getoption("--rehearsal"), tmp_path / "run"
    settings = {"baseline.model": gpt, "scoring.judge": gpt} | ({} if rehearsal else FULL_SIZE)
    command = [sys.executable, "-m", "bertgan", "run", "tiny", "--backend", backend, "--out", out]
    subprocess.run([*command, *(f"--set={k}={v}" for k, v in settings.items())], check=True)

    manifest = json.loads((out / "manifest.json").read_text("utf-8"))
    stages = json.loads((out / "results.json").read_text("utf-8"))["stages"]
    record_property("manifest", {key: manifest[key] for key in ("device", "precision", "seconds")})
    assert manifest["device"].startswith("cpu" if rehearsal else "cuda")
    for stage in "baseline", "before", "after":
        samples = RunFolder(out).samples(stage)
        expected = stock.perplexity(gpt, samples)
        assert stages[stage]["scores"]["perplexity"] == pytest.approx(expected, 1e-3)
    for stage in "before", "after":
        samples = (out / f"samples/{stage}.txt").read_text("utf-8").splitlines()
        assert len(set(samples)) > 0.9 * settings.get("sampling.count", 32)
    assert "Sampling goes on" not in capfd.readouterr().err


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_answering(backend, pytestconfig, tmp_path, record_property):
    rehearsal, out = pytestconfig.getoption("--rehearsal"), tmp_path / "run"

    def bertgan(*arguments):
        command = [sys.executable, "-m", "bertgan", *arguments, "--backend", backend]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    pairs = "--corpus", ROOT / "examples/replies.csv", "--prompt-column=question"
    settings = "--set=critic.samples=32", "--set=critic.epochs=1", "--set=training.epochs=10"
    bertgan("run", "finetune", *pairs, "--model", MODEL, *settings, "--out", out)
    manifest = json.loads((out / "manifest.json").read_text("utf-8"))
    stages = json.loads((out / "results.json").read_text("utf-8"))["stages"]
    record_property("manifest", {key: manifest[key] for key in ("device", "precision", "seconds")})
    assert manifest["device"].startswith("cpu" if rehearsal else "cuda")
    for stage in "after", "selected":
        assert stages[stage]["scores"]["chrf/replies"] > 30
    asked = "Do you deliver to Reykjavík?", "--model", out / "generator", "--discriminator", out
    assert len(set(bertgan("answer", *asked, "-n3").splitlines())) == 3
