"""Other encoders than BERT, against transformers. ModernBERT takes PyTorch's general path."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from bertgan import BertganError, Experiment, fill, generate
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad
from bertgan.domain.training.adversary import new_head
from bertgan.domain.training.proposals import propose
from bertgan.ports.sampler import Chains, Phase, Plan
from tests.stock import assert_after_is_trained


@pytest.fixture
def folder(toy_encoder, backend, where):
    if where["backend"] == "jax" and "modernbert" in toy_encoder.name:
        with pytest.raises(BertganError, match=r"type modernbert.*backend torch"):
            backend.generator(toy_encoder)
        pytest.skip("JAX refuses this model, as it should")
    return toy_encoder


@pytest.fixture
def rows(folder):
    return AutoTokenizer.from_pretrained(folder)(["a b c d e f", "g a b"]).input_ids


@torch.no_grad()
def test_both_forward_passes_give_the_stock_models_logits(backend, folder, rows):
    stock, generator = AutoModelForMaskedLM.from_pretrained(folder), backend.generator(folder)
    expected = np.stack([stock(torch.tensor([row])).logits[0, 1:4].log_softmax(-1) for row in rows])
    sites, tokens = np.tile([1, 2, 3], (2, 1)), expected.shape[-1]
    proposal = propose(
        generator, pad(rows), sites, 0, include=np.tile(np.arange(tokens), (2, 3, 1))
    )
    assert proposal.log_probs == pytest.approx(expected, abs=1e-4)

    phase = Phase(sites[:, None], Stream(0).keys(sites[:, None]), np.ones(1), None)
    plan = Plan(pad(rows), None, np.ones(tokens, bool), (phase,))
    chains = generator.sampler().run(plan, Chains(plan.start.ids, 0.0 * plan.start.ids), 0, 1)
    drawn = np.take_along_axis(expected, chains.ids[:, 1:4, None], -1)[..., 0]
    assert chains.log_probs[:, 1:4] == pytest.approx(drawn, abs=1e-4)


@torch.no_grad()
def test_a_saved_discriminator_scores_the_same_in_transformers(backend, folder, rows, tmp_path):
    discriminator = backend.discriminator(folder, 50 * new_head(Stream(0), 16))
    discriminator.save(tmp_path)
    stock = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    expected = [stock(torch.tensor([row])).logits.item() for row in rows]
    assert discriminator.score(pad(rows)) == pytest.approx(expected, abs=1e-4)
    if "modernbert" not in folder.name:
        assert discriminator.score_tokens(pad(rows))[:, 0] == pytest.approx(expected, abs=1e-4)
    again = backend.discriminator(folder, 50 * new_head(Stream(0), 16))
    assert again.score(pad(rows)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_a_trial_trains_it_and_the_result_generates_and_fills(
    folder, where, toy_settings, tmp_path
):
    settings = toy_settings | where | {"model": folder, "data.batching": "mixed"}
    result = Experiment(**settings).run(tmp_path, progress=False)
    assert_after_is_trained(result, folder)
    trained = result.folder / "generator"
    before, after = (AutoModelForMaskedLM.from_pretrained(each) for each in (folder, trained))
    assert not torch.equal(
        before.get_input_embeddings().weight, after.get_input_embeddings().weight
    )
    assert AutoTokenizer.from_pretrained(trained).mask_token_id

    samples = generate(20, model=trained, length=(2, 6), temperature=100, **where)
    assert set("".join(samples)) == set("abcdefg. ")
    [one] = fill("a  [MASK]. b", model=trained, **where)
    assert one.text == f"a  {one.gaps[0]}. b"
