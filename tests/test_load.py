"""A model that is loaded once, and what a trial loads."""

import copy
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import transformers

import bertgan
from bertgan import BertganError, Experiment
from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.metrics.ngrams import NgramMetric
from bertgan.backends.torch import TorchBackend

BACKENDS = ["torch", pytest.param("jax", marks=pytest.mark.slow)]
SHORT = {"length": 6, "steps": 6}
GAPS = "a [MASK] b [MASK:2]"


@pytest.fixture(scope="module")
def model(toy_bert):
    return bertgan.load(toy_bert, device="cpu")


def in_memory(folder):
    return (
        transformers.BertForMaskedLM.from_pretrained(folder),
        transformers.BertTokenizer.from_pretrained(folder),
    )


def test_a_name_is_fetched_once(toy_bert, model, monkeypatch):
    asked = []
    monkeypatch.setattr(checkpoints, "_download", lambda name, _: asked.append(name) or toy_bert)
    named = bertgan.load("some/name", device="cpu")
    assert named.generate(3, seed=1, **SHORT) == model.generate(3, seed=1, **SHORT)
    assert named.fill(GAPS, seed=1) == model.fill(GAPS, seed=1)
    assert asked == ["some/name"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_no_file_is_needed_after_loading(toy_bert, model, backend, tmp_path):
    loaded = bertgan.load(shutil.copytree(toy_bert, tmp_path / "m"), backend=backend, device="cpu")
    shutil.rmtree(tmp_path / "m")
    assert loaded.generate(3, seed=1, **SHORT) == model.generate(3, seed=1, **SHORT)
    assert loaded.fill(GAPS, seed=1)[0].text == model.fill(GAPS, seed=1)[0].text


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_model_in_memory_is_copied_as_it_is_now(toy_bert, backend, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    theirs, tokenizer = in_memory(toy_bert)
    bias = theirs.cls.predictions.bias.data
    bias[tokenizer.convert_tokens_to_ids("c")] += 100
    loaded = bertgan.load(theirs, tokenizer=tokenizer, backend=backend, device="cpu")
    bias[tokenizer.convert_tokens_to_ids("d")] += 1000

    assert not list(tmp_path.rglob("*.safetensors"))
    assert loaded.generate(1, length=3, steps=3, prefix="a") == ["a c c c"]
    assert loaded.generate(1, lengths_from=["a b"], steps=3, spaced=True) == ["c c"]
    assert loaded.fill(GAPS)[0].text == "a c b c c"
    assert loaded.fill("a b", mask_share=1, words=["e"])[0].text == "e e"
    with pytest.raises(BertganError, match="14 or less"):
        loaded.generate(length=15)


def test_the_users_model_is_left_as_it_was(toy_bert):
    theirs, tokenizer = in_memory(toy_bert)
    weights, random_state = copy.deepcopy(theirs.train().state_dict()), torch.get_rng_state()
    bertgan.load(theirs, tokenizer=tokenizer, device="cpu", precision="bfloat16").fill(GAPS)
    torch.testing.assert_close(theirs.state_dict(), weights, rtol=0, atol=0)
    assert all(module.training for module in theirs.modules())
    assert all(weight.requires_grad for weight in theirs.parameters())
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_fills_log_probability_is_that_of_transformers(toy_bert, model):
    theirs, tokenizer = in_memory(toy_bert)
    [fill] = model.fill("a [MASK] b", seed=3)
    log_probs = theirs(**tokenizer("a [MASK] b", return_tensors="pt")).logits[0, 2].log_softmax(0)
    token = tokenizer.convert_tokens_to_ids(fill.text.split()[1])
    assert fill.log_prob == pytest.approx(log_probs[token].item(), abs=1e-4)


def test_wrong_pairings_are_refused(toy_bert, toy_gpt2):
    theirs, tokenizer = in_memory(toy_bert)
    with pytest.raises(BertganError, match="with its tokeniser"):
        bertgan.load(theirs)
    with pytest.raises(BertganError, match="Leave out tokenizer"):
        bertgan.load(toy_bert, tokenizer=tokenizer)
    with pytest.raises(BertganError, match="no token with which to begin or end a text"):
        bertgan.load(transformers.GPT2LMHeadModel.from_pretrained(toy_gpt2), tokenizer=tokenizer)


@pytest.fixture
def loads(monkeypatch):
    """How often each folder has been loaded in each role."""
    counts = Counter()

    def counted(role, original):
        def load(self, folder, *rest):
            counts[role, Path(folder)] += 1
            return original(self, folder, *rest)

        return load

    for role in "sampler", "generator", "discriminator", "causal":
        monkeypatch.setattr(TorchBackend, role, counted(role, getattr(TorchBackend, role)))
    return counts


def test_weights_are_loaded_once_with_no_optimiser(toy_bert, loads, monkeypatch):
    monkeypatch.setattr(torch.optim.Optimizer, "__init__", lambda *_, **__: pytest.fail("built"))
    loaded = bertgan.load(toy_bert, device="cpu")
    assert loads == {("sampler", toy_bert): 1}
    for _ in range(2):
        loaded.generate(**SHORT)
        loaded.fill(GAPS)
    assert loads == {("sampler", toy_bert): 1}


def test_each_call_draws_afresh(model):
    # At this temperature two calls agree with a chance of about 7 ** -30.
    hot = {"temperature": 100}
    assert model.generate(5, **SHORT, **hot) != model.generate(5, **SHORT, **hot)
    assert model.fill(GAPS, 10, **hot) != model.fill(GAPS, 10, **hot)


@pytest.mark.parametrize(("given", "meant"), [(None, 9), (0, 0), (4, 4)])
def test_a_seed_gives_what_the_plain_functions_give(toy_bert, model, given, meant):
    plain = {"model": toy_bert, "device": "cpu", "seed": given}
    assert model.generate(4, seed=meant, **SHORT) == bertgan.generate(4, **plain, **SHORT)
    assert model.fill(GAPS, 4, seed=meant) == bertgan.fill(GAPS, 4, **plain)


@pytest.mark.parametrize("backend", BACKENDS)
def test_threads_get_what_they_would_get_alone(toy_bert, backend):
    shared = bertgan.load(toy_bert, backend=backend, device="cpu")

    def work(seed):
        texts = shared.generate(2, length=3 + seed % 3, steps=12, seed=seed)
        return texts, [each.text for each in shared.fill(GAPS, 2, seed=seed)]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, range(8)))
    assert together == [work(seed) for seed in range(8)]


def test_a_trial_loads_each_model_once_a_stage_and_counts_references_once(
    toy_settings, toy_bert, toy_gpt, toy_gpt2, loads, tmp_path, monkeypatch
):
    counted, count = [], NgramMetric.__init__

    def counting(self, references, **options):
        counted.append(list(references))
        count(self, references, **options)

    monkeypatch.setattr(NgramMetric, "__init__", counting)
    further = {"sampling.temperatures": [0.7, 1.3], "sampling.steps": 4}
    result = Experiment(**toy_settings, **further).run(tmp_path, progress=False)
    assert len(result.stages) == 7
    assert counted == [["toy"]]
    assert loads == {
        ("generator", toy_bert): 1,
        ("discriminator", toy_bert): 1,
        ("sampler", tmp_path / "generator"): 1,
        ("causal", toy_gpt): 1,
        # The judge makes room for training, and is loaded again afterwards.
        ("causal", toy_gpt2): 2,
    }
