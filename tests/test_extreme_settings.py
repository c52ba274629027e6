"""Settings at the ends of their ranges."""

from collections import Counter

import pytest
import torch
import transformers

import bertgan
from bertgan import BertganError, Experiment
from bertgan.backends.torch.discriminator import TorchDiscriminator
from tests import toys

BACKENDS = ["torch", pytest.param("jax", marks=pytest.mark.slow)]


@pytest.fixture(scope="module", params=BACKENDS)
def model(toy_bert, request):
    return bertgan.load(toy_bert, backend=request.param, device="cpu")


@pytest.fixture(scope="module")
def greedy(toy_bert):
    """Eight words, each the likeliest given those to its left, according to transformers."""
    reference = transformers.BertForMaskedLM.from_pretrained(toy_bert)
    ids = torch.tensor([[toys.CLS, *[toys.MASK] * 8, toys.SEP]])
    for site in range(1, 9):
        ids[0, site] = 5 + reference(ids).logits[0, site, 5:].argmax()
    return [toys.BERT_TOKENS[token] for token in ids[0, 1:-1]]


@pytest.mark.parametrize("cold", [{"top_k": 1}, {"temperature": 1e-45}, {"temperature": 1e-320}])
def test_the_coldest_draws_take_the_likeliest_token_at_every_site(model, greedy, cold):
    samples = model.generate(8, length=8, sampler="left-to-right", seed=1, **cold)
    assert samples == [" ".join(greedy)] * 8


def test_the_coldest_fill_is_the_likeliest(model, greedy):
    fills = model.fill([" ".join([*greedy[:-1], "[MASK]"])] * 8, temperature=1e-45, seed=1)
    assert [each.text for each in fills] == [" ".join(greedy)] * 8


def test_the_hottest_draws_are_uniform_over_the_allowed_tokens(model):
    samples = model.generate(175, length=8, sampler="all-at-once", temperature=1e45, seed=1)
    counts = Counter(" ".join(samples).split())
    # 200 of each, with a standard deviation of 13.
    assert counts == pytest.approx(dict.fromkeys(toys.WORDS, 200), abs=50)


def test_the_coldest_baseline_is_greedy(toy_settings, tmp_path):
    def baseline(name, **sampling):
        changes = {f"sampling.{key}": value for key, value in sampling.items()}
        changes |= {"sampling.steps": 1, "training.epochs": 1, "scoring.judge": "none"}
        result = Experiment(**toy_settings, **changes).run(tmp_path / name, progress=False)
        return result.samples["baseline"]

    assert baseline("cold", temperature=1e-45) == baseline("top", top_k=1)


def test_left_to_right_leaves_no_mask_in_validations_fakes(toy_bert, tmp_path, monkeypatch):
    scored, score = [], TorchDiscriminator.score
    monkeypatch.setattr(
        TorchDiscriminator, "score", lambda self, batch: scored.append(batch) or score(self, batch)
    )
    experiment = Experiment.from_preset(
        "quick",
        model=str(toy_bert),
        device="cpu",
        data={"texts": [f"{text} a b c d e f g" for text in toys.sentences(60)], "max_ids": 16},
        sampling={"sampler": "left-to-right", "length": 4, "count": 2},
        training={"batches": 1},
        baseline={"model": "none"},
        scoring={"judge": "none"},
    )
    experiment.run(tmp_path, progress=False)
    # The last batch that was scored holds validation's fakes, far longer than the samples.
    assert scored[-1].lengths.min() >= 12
    assert toys.MASK not in scored[-1].ids
    short = Experiment.from_preset("thesis", sampling={"sampler": "left-to-right", "length": 16})
    assert (short.config.sampling.steps, short.config.validation.steps) == (16, 40)


def test_a_batch_of_fills_too_large_for_memory_is_refused(random_tiny):
    model = bertgan.load(random_tiny, device="cpu")
    with pytest.raises(BertganError, match=r"100,000 samples would take .* Lower the batch size"):
        model.fill(["the [MASK] was late"] * 200, 500, batch_size=100_000)
    assert len(model.fill(["the [MASK] was late"] * 2, batch_size=100_000)) == 2
