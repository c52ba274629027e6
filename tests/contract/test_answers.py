"""Answers on every backend, against transformers' own layers run on one answer at a time."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.adapters.huggingface.tokenizers import MaskedTokens
from bertgan.adapters.huggingface.weights import read_config
from bertgan.domain.answering.pairs import Example, to_judge, to_learn
from bertgan.domain.answering.search import Search, _Tree
from bertgan.domain.noise import Stream
from bertgan.domain.training.adversary import new_head
from bertgan.ports import Term, Update
from tests import toys

UPDATE = Update(rate=0.01, epsilon=1e-8, betas=(0.9, 0.99), weight_decay=0, clip=1e9)


class Toy:
    """A model whose answers may write the letters a and b, and copy any other."""

    def __init__(self, folder):
        self.folder, self.stock = folder, AutoModelForMaskedLM.from_pretrained(folder)
        self.tokenizer = MaskedTokens(folder, read_config(folder)["vocab_size"])
        self.vocabulary = self.tokenizer.vocabulary
        self.words = np.sort([self.vocabulary.end, *self.ids("a b")])

    def ids(self, text):
        return self.tokenizer.encode([f" {text}"])[0]

    def search(self, backend, longest):
        return Search(backend.sampler(self.folder), self.vocabulary, self.words, longest, 14)

    def log_prob(self, prompt, answer):
        """Of the answer and its end, with a gradient."""
        stock, (start, end, mask) = self.stock, list(vars(self.vocabulary).values())[:3]
        row, first = [start, *prompt, end, mask, *answer], len(prompt) + 2
        seen = torch.ones(len(row), len(row)).tril().bool()
        seen[:, :first] = True
        types = {}
        if getattr(stock.config, "type_vocab_size", 0) > 1:
            types = {"token_type_ids": (torch.arange(len(row)) >= first).long()[None]}
        heads, decoder = [], stock.get_submodule(FAMILIES[stock.config.model_type].decoder)
        with decoder.register_forward_pre_hook(lambda _, inputs: heads.append(inputs[0][0])):
            found = stock(torch.tensor([row]), seen[None, None], output_hidden_states=True, **types)
        states, total = found.hidden_states[-1][0], 0
        for site, wanted in enumerate([*answer, end], first):
            options = [(token, found.logits[0, site, token]) for token in self.words]
            for source, token in enumerate(prompt, 1):
                logit = heads[0][site] @ states[source] / len(states[source]) ** 0.5
                options.append((token, logit + 6 * (row[source - 1] == row[site])))
            shares = torch.stack([logit for _, logit in options]).softmax(0)
            total += shares[[token == wanted for token, _ in options]].sum().log()
        return total


@pytest.fixture(scope="module", params=["bert", "distilbert", "roberta"])
def toy(request, toy_bert, tmp_path_factory):
    kind = request.param
    return Toy(
        toy_bert if kind == "bert" else toys.save_encoder(tmp_path_factory.mktemp(kind), kind)
    )


def test_answers_that_share_a_row_have_their_own_loss_and_gradient(backend, toy):
    texts = {"c a d c": ["a c", "d c b a", "b"], "g": ["g g"]}
    examples = [Example(toy.ids(p), list(map(toy.ids, each))) for p, each in texts.items()]
    expected = -sum(toy.log_prob(prompt, each) for prompt, answers in examples for each in answers)
    slopes = torch.autograd.grad(expected, list(toy.stock.parameters()), allow_unused=True)
    generator, pairs = backend.generator(toy.folder), to_learn(examples, toy.vocabulary, toy.words)
    assert generator.answer_loss(pairs) == pytest.approx(expected.item(), rel=1e-4)
    assert generator.learn_answers(pairs) == pytest.approx(expected.item(), rel=1e-4)
    norm = torch.cat([each.flatten() for each in slopes if each is not None]).norm().item()
    assert generator.step([], UPDATE) == pytest.approx(norm, rel=1e-3)


@torch.no_grad()
def test_a_wide_beam_finds_every_answer_with_its_true_probability(backend, toy):
    prompts = [toy.ids("c a c"), toy.ids("d")]
    for prompt, found in zip(prompts, toy.search(backend, 2).best(prompts, 40), strict=True):
        tokens = {*toy.ids("a b"), *prompt}
        every = [each for length in (1, 2) for each in product(tokens, repeat=length)]
        expected = {each: toy.log_prob(prompt, each).item() / (len(each) + 1) for each in every}
        ended = {tuple(each.ids): each.score for each in found if each.ended}
        assert ended == pytest.approx(expected, abs=1e-3)


def test_an_answer_does_not_depend_on_its_batch(backend, toy_bert):
    toy = Toy(toy_bert)
    search, prompts = toy.search(backend, 9), list(map(toy.ids, ["c", "d e f g a b c d", "g a"]))
    keys = Stream(1).keys(np.arange(3)[:, None], np.arange(4))

    def answers(rows):
        found = search.best(prompts[rows], 3), search.drawn(prompts[rows], keys[rows], 9, 1.0)
        return [
            [[(f.ids, f.ended) for f in kind] for kind in each] for each in zip(*found, strict=True)
        ]

    together = answers(slice(None))
    assert together == [answers(slice(n, n + 1))[0] for n in range(3)]
    # The long prompt leaves room for three tokens, and the others for more.
    assert max(len(ids) for kind in together[1] for ids, _ in kind) <= 3


def test_a_gpus_way_finds_the_same_answers_with_few_trips(backend, toy_bert, monkeypatch):
    toy, trips = Toy(toy_bert), []
    prompts = list(map(toy.ids, ["c", "d e f g a b c d", "g a"]))
    keys = Stream(1).keys(np.arange(3)[:, None], np.arange(4))

    def answers():
        search = toy.search(backend, 9)
        found = search.best(prompts, 3) + search.drawn(prompts, keys, 9, 1.0)
        return [each for answers in found for each in answers]

    expected = [each._replace(score=pytest.approx(each.score, abs=1e-4)) for each in answers()]
    extended = _Tree._extended
    if backend.libraries[0] == "jax":
        monkeypatch.setattr("bertgan.backends.jax.tuning.on_gpu", lambda device: True)
    monkeypatch.setattr("bertgan.backends.torch.answers.fixed_shapes", lambda device: True)
    monkeypatch.setattr(_Tree, "_extended", lambda *both: trips.append(1) or extended(*both))
    assert answers() == expected
    assert len(trips) <= 4  # two for each search, of up to ten steps


@torch.no_grad()
def test_drawn_answers_follow_the_models_distribution(backend, toy_bert):
    toy = Toy(toy_bert)
    prompt, keys = toy.ids("c d"), Stream(2).keys(np.arange(128)[:, None], np.arange(16))
    found = toy.search(backend, 1).drawn([prompt] * 128, keys, 100, 1.0)
    firsts = [each.ids[0] for row in found for each in row if each.ended]
    tokens = toy.ids("a b c d")
    chances = np.exp([toy.log_prob(prompt, [token]).item() for token in tokens])
    assert len(firsts) > 100
    shares = [firsts.count(token) / len(firsts) for token in tokens]
    assert shares == pytest.approx(chances / chances.sum(), abs=0.08)


def test_a_discriminator_reads_a_pair_as_transformers_does(backend, toy_bert, tmp_path):
    toy = Toy(toy_bert)
    discriminator = backend.discriminator(toy_bert, 50 * new_head(Stream(0), 16))
    discriminator.save(tmp_path)
    stock = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    pairs = [(toy.ids("a b c"), toy.ids("d")), (toy.ids("e"), toy.ids("f g"))]
    rows = [[2, 5, 6, 7, 3, 8, 3], [2, 9, 3, 10, 11, 3]]
    types = [[0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1]]
    expected = [
        stock(torch.tensor([row]), token_type_ids=torch.tensor([kinds])).logits.item()
        for row, kinds in zip(rows, types, strict=True)
    ]
    batch = to_judge(pairs, toy.vocabulary)
    assert discriminator.score(batch) == pytest.approx(expected, abs=1e-4)
    term = Term(batch, lambda logits, slopes, xp: slopes * logits, np.array([-1.0, 1.0]))
    discriminator.step([term], replace(UPDATE, rate=1e-3))
    assert np.sign(discriminator.score(batch) - expected).tolist() == [1, -1]
