"""Causal and encoder-decoder generators, against transformers' own loss and ``generate``."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from bertgan import BertganError
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.adapters.models.writings import as_pretrained
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, answer_numbers, left_to_right
from bertgan.ports.generator import Update
from tests import toys

UPDATE = Update(rate=0.01, epsilon=1e-8, betas=(0.9, 0.99), weight_decay=0, clip=1e9)
PROMPTS = ["a b c d e f", "g", "c a c"]


class Toy:
    def __init__(self, folder):
        self.folder, self.writing = folder, as_pretrained(fetch(str(folder)), "prompt")
        self.template, self.encode = self.writing.template, self.writing.tokenizer.encode
        self.two_parts = self.template.prompt == "encoder"
        auto = AutoModelForSeq2SeqLM if self.two_parts else AutoModelForCausalLM
        self.stock = auto.from_pretrained(folder)

    def log_prob(self, prompt, answer):
        """Return the log-probability of the answer and its end, by the model's own loss."""
        asked, labels = self.template.framed(prompt), [*answer, self.template.end]
        if not self.two_parts:
            asked = [*asked, self.template.opening]
            asked, labels = asked + labels, [-100] * len(asked) + labels
        loss = self.stock(torch.tensor([asked]), labels=torch.tensor([labels])).loss
        return -loss * (len(answer) + 1)


@pytest.fixture(scope="module", params=["gpt2", "chat", "gpt_neox", "opt", "t5", "bart"])
def any_toy(request, tmp_path_factory):
    return Toy(toys.save_writer(tmp_path_factory.mktemp(request.param), request.param))


@pytest.fixture
def toy(any_toy, backend, where):
    if where["backend"] == "jax" and any_toy.stock.config.model_type != "gpt2":
        with pytest.raises(BertganError, match=r"^[^\n]*Use the backend torch\.$"):
            backend.generator(any_toy.folder)
        pytest.skip("JAX refuses this type")
    return any_toy


def test_each_answer_has_the_models_own_loss_and_gradient(backend, toy):
    answers = [["a c", "c a d c c a d", "b"], ["g g"], ["e", "f f"]]
    examples = list(map(Example, toy.encode(PROMPTS), map(toy.encode, answers)))
    expected = torch.stack([toy.log_prob(p, each) for p, some in examples for each in some])
    gradients = torch.autograd.grad(expected.sum(), list(toy.stock.parameters()), allow_unused=True)
    norm = torch.cat([each.flatten() for each in gradients if each is not None]).norm().item()
    generator, rows = backend.generator(toy.folder), left_to_right(examples, toy.template)
    found = np.bincount(answer_numbers(rows), generator.log_probs(rows).values[:, 0])
    assert found == pytest.approx(expected.tolist(), rel=1e-3)
    dropped = [generator.log_probs(replace(rows, dropout=key)).values for key in (1, 1)]
    np.testing.assert_allclose(*dropped, atol=1e-5)
    assert generator.learn([rows], UPDATE).norm == pytest.approx(norm, rel=1e-3)


@pytest.mark.parametrize("longest", [3, 12])
def test_beam_search_finds_what_transformers_finds(backend, toy, longest):
    template, prompts = toy.template, toy.encode(PROMPTS)
    # So few tokens are allowed that some beams end.
    tokens = [template.end, *toy.encode(["a b c"])[0]]
    allowed = np.isin(np.arange(len(template.allowed)), tokens)
    search = toy.writing.search(backend.sampler(toy.folder), longest)
    search = replace(search, template=replace(template, allowed=allowed))
    how = {"num_beams": 3, "max_new_tokens": longest, "min_new_tokens": 1}
    how |= {"suppress_tokens": np.flatnonzero(~allowed).tolist(), "forced_eos_token_id": None}
    for prompt, found in zip(prompts, search.best(prompts, 3), strict=True):
        asked = template.framed(prompt) + [template.opening] * (not toy.two_parts)
        ids = torch.tensor([asked])
        [theirs] = toy.stock.generate(ids, attention_mask=torch.ones_like(ids), **how).tolist()
        best = max(found, key=lambda each: each.score)
        assert (
            best.ids + [template.end] * best.ended == theirs[1 if toy.two_parts else len(asked) :]
        )


@torch.no_grad()
def test_drawn_answers_have_their_true_probability_and_follow_training(backend, toy):
    allowed = np.isin(
        np.arange(len(toy.template.allowed)), [toy.template.end, *toy.encode(["a b"])[0]]
    )
    generator, template = backend.generator(toy.folder), replace(toy.template, allowed=allowed)
    search = replace(toy.writing.search(generator.sampler(), 6), template=template)
    prompts, keys = toy.encode(PROMPTS), Stream(0).keys(np.arange(3)[:, None], np.arange(4))
    drawn = search.drawn(prompts, keys, 3, 50.0)
    ended = [
        (p, each) for p, found in zip(prompts, drawn, strict=True) for each in found if each.ended
    ]
    expected = [toy.log_prob(p, each.ids).item() / (len(each.ids) + 1) for p, each in ended]
    assert len(ended) > 5
    assert [each.score for _, each in ended] == pytest.approx(expected, abs=1e-3)
    prompt, first = ended[0]
    generator.learn([left_to_right([Example(prompt, [first.ids])], template)], UPDATE)
    again = [each for found in search.drawn(prompts, keys, 3, 50.0) for each in found if each.ended]
    assert (again[0].ids, again[0].score > first.score) == (first.ids, True)


def test_a_causal_model_writes_after_an_empty_prompt(backend, toy):
    if toy.two_parts:
        pytest.skip("It needs a prompt")
    writing = as_pretrained(toy.writing.checkpoint, "")
    [prefix] = toy.encode(["a b"])
    search = writing.search(backend.sampler(toy.folder), 5, prefix=prefix, shortest=5)
    [[found]] = search.drawn([[]], np.zeros((1, 1), np.int32), 1, 1.0)
    ids = torch.tensor([[writing.template.opening, *prefix]])
    how = {"min_new_tokens": 3, "max_new_tokens": 3, "attention_mask": torch.ones_like(ids)}
    assert found.ids == toy.stock.generate(ids, **how)[0, 1:].tolist()
