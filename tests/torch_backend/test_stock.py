"""Models off the fast path give each text what transformers gives it alone."""

from functools import partial

import numpy as np
import pytest
import torch
import transformers
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM
from transformers import AutoModelForSequenceClassification as AutoClassifier

from bertgan import BertganError, generate
from bertgan.backends.torch import TorchBackend
from bertgan.domain.rows import bidirectional
from bertgan.domain.training.proposals import propose
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch
from tests.hand_plans import plan_of, run
from tests.stock import Masked
from tests.toys import BERT_TOKENS, CLS, SEP

BACKEND = TorchBackend("cpu", "float32")
ROWS = [[CLS, *words, SEP] for words in ([5, 6, 7], [8, 9, 5, 6, 11, 10], [7], [9, 9, 6])]
BATCH = Batch(np.array([row + [0] * (8 - len(row)) for row in ROWS]), np.array([5, 8, 3, 5]))
LEAKY = ["fnet", "nystromformer", "convbert", "mobilebert"]
SHAPE = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODER = SHAPE | {"intermediate_size": 32, "max_position_embeddings": 16}
SHAPES = {
    "convbert": ENCODER | {"embedding_size": 16},
    "mobilebert": ENCODER | {"embedding_size": 8, "intra_bottleneck_size": 8},
    "gpt2": SHAPE | {"bos_token_id": None, "eos_token_id": None},
    "xlnet": SHAPE | {"d_inner": 32, "d_head": 8},
    "rwkv": {"hidden_size": 16, "num_hidden_layers": 2},
}


def saved(folder, auto, kind, **changes):
    shape = SHAPES.get(kind, ENCODER) | changes
    torch.manual_seed(0)
    model = auto.from_config(transformers.AutoConfig.for_model(kind, vocab_size=12, **shape))
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    transformers.BertTokenizer({t: n for n, t in enumerate(BERT_TOKENS)}).save_pretrained(folder)
    return model.eval().requires_grad_(False)


def alone(model):
    return [model(torch.tensor([row])) for row in ROWS]


@pytest.mark.parametrize("kind", LEAKY)
def test_a_masked_model_gives_the_same_in_any_batch(kind, tmp_path):
    model = saved(tmp_path, AutoModelForMaskedLM, kind)
    expected = [each.logits[0, 1].log_softmax(-1).max() for each in alone(model)]
    generator = BACKEND.generator(tmp_path)
    samplers = BACKEND.sampler(tmp_path), generator.sampler()
    for read in partial(propose, generator), *(each.propose for each in samplers):
        found = read(BATCH, np.ones((4, 1), int), 1).log_probs
        np.testing.assert_allclose(found[:, 0, 0], expected, atol=1e-4)


def test_a_plan_of_unequal_lengths_draws_what_each_row_would_alone(tmp_path):
    model = saved(tmp_path, AutoModelForMaskedLM, "fnet")

    class Alone(Masked):
        def log_probs(self, ids, lengths):
            rows = (torch.tensor(row[None, :n]) for row, n in zip(ids, lengths, strict=True))
            tables = [model(row).logits[0].log_softmax(-1) for row in rows]
            return torch.nn.utils.rnn.pad_sequence(tables, batch_first=True).numpy()

    plan = plan_of([5, 9, 7, 5], steps=6, sites=2)
    assert run(BACKEND.sampler(tmp_path), plan) == run(Alone(tmp_path), plan)


@pytest.mark.parametrize("kind", [*LEAKY, "gpt2", "xlnet"])
def test_a_classifier_gives_the_same_in_any_batch(kind, tmp_path):
    expected = torch.cat([each.logits for each in alone(saved(tmp_path, AutoClassifier, kind))])
    np.testing.assert_allclose(BACKEND.classifier(tmp_path).logits(BATCH), expected, atol=1e-4)


def test_a_discriminator_gives_the_same_in_any_batch(tmp_path):
    model = saved(tmp_path, AutoClassifier, "convbert", num_labels=1)
    found = BACKEND.discriminator(tmp_path, None).score(BATCH)
    np.testing.assert_allclose(found, [each.logits.item() for each in alone(model)], atol=1e-4)


def test_an_encoder_gives_the_same_in_any_batch(tmp_path):
    outputs = alone(saved(tmp_path, AutoModel, "fnet"))
    for states, output in zip(BACKEND.encoder(tmp_path).states(BATCH), outputs, strict=True):
        [expected] = output.last_hidden_state
        np.testing.assert_allclose(states[: len(expected)], expected, atol=1e-4)


@pytest.mark.parametrize("kind", [*LEAKY, "albert", "electra"])
def test_the_head_is_float32_when_the_body_is_bfloat16(kind, tmp_path):
    model = saved(tmp_path, AutoModelForMaskedLM, kind)
    for name, weight in model.named_parameters():
        if weight.shape == (12,) and "bias" in name:
            weight += 4000  # where bfloat16 has steps of 16
    model.save_pretrained(tmp_path)
    expected = [each.logits[0, 1].log_softmax(-1) for each in alone(model)]
    sampler, tokens = TorchBackend("cpu", "bfloat16").sampler(tmp_path), np.indices((4, 1, 12))[2]
    found = sampler.propose(BATCH, np.ones((4, 1), int), 1, include=tokens).log_probs[:, 0, 1:]
    assert 0 < np.abs(np.exp(found) - np.exp(np.stack(expected))).max() < 0.03


@pytest.mark.parametrize("kind", ["data2vec-text", "ibert"])
def test_the_longest_text_works_and_a_longer_one_is_refused(kind, tmp_path):
    saved(tmp_path, AutoModelForMaskedLM, kind, pad_token_id=0)
    [text] = generate(1, model=tmp_path, length=13, steps=2)
    assert len(text.split()) == 13
    with pytest.raises(BertganError, match="13"):
        generate(1, model=tmp_path, length=14, steps=2)


def test_a_model_that_scales_a_layers_output_in_place_trains(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    model = saved(tmp_path, AutoModelForMaskedLM, "longformer", attention_window=4, pad_token_id=0)
    expected = -sum(each.logits[0, 1].log_softmax(-1)[5].item() for each in alone(model))
    second = np.tile(np.eye(8)[1], (4, 1))
    rows, update = bidirectional(BATCH, np.full((4, 8), 5), second), Update(0, 1, (0, 0), 0, 1)
    [loss] = BACKEND.generator(tmp_path).learn([rows], update).losses
    assert loss == pytest.approx(expected, abs=1e-3)


def test_a_baseline_with_no_cache_of_keys_continues_as_transformers_does(tmp_path):
    model, ids = saved(tmp_path, AutoModelForCausalLM, "rwkv"), torch.tensor([[5]])
    for _ in range(6):
        ids = torch.cat([ids, model(ids).logits[:, -1:].argmax(-1)], 1)
    found = BACKEND.causal(tmp_path).sample(5, np.ones((1, 6), np.int32), 1, 1.0)
    assert found.tolist() == ids[:, 1:].tolist()


def test_a_length_that_a_model_cannot_take_is_one_line(tmp_path):
    saved(tmp_path, AutoModelForMaskedLM, "nystromformer", num_landmarks=4)
    with pytest.raises(BertganError, match=r"^transformers cannot run .* on 7 tokens .*model\.$"):
        generate(1, model=tmp_path, length=5, steps=2)
