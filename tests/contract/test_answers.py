"""Answers on every backend, against transformers' own layers run on one answer at a time."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.adapters.huggingface.weights import read_config
from bertgan.domain.decoding.search import Search, _Decoding
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, answer_numbers, left_to_right, to_judge
from bertgan.domain.template import Template
from bertgan.domain.training.adversary import new_head
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.rows import CopyHead
from tests import toys

UPDATE = Update(rate=0.01, epsilon=1e-8, betas=(0.9, 0.99), weight_decay=0, clip=1e9)


def match(prompt, answer):
    """Return the length of the longest run of tokens that ends both."""
    return max(n for n in range(len(answer) + 1) if not n or prompt[-n:] == answer[-n:])


def features(prompt, answer):
    """Return the features of copying each token of the prompt next, from their definitions."""
    prompt, answer, found = list(prompt), list(answer), []
    longest = max(match(prompt[:stop], answer) for stop in range(len(prompt) + 1))
    for site in range(len(prompt)):
        run = match(prompt[:site], answer)
        covered = max(match(prompt[: site + 1], answer[:n]) for n in range(len(answer) + 1))
        best = 0 < run == longest
        first_new = best and covered <= run and not any(each[4] for each in found)
        by_run = [run > 0, best, best and run > 1, best and run > 2, first_new]
        found.append([*by_run, covered > 0, covered > 1, covered > 3, 0 < run < covered])
    return found


class Toy:
    """A model whose answers may write the letters a and b, and copy any other."""

    def __init__(self, folder):
        self.folder, self.stock = folder, AutoModelForMaskedLM.from_pretrained(folder)
        self.tokenizer = MaskedLMTokenizer(folder, read_config(folder)["vocab_size"])
        self.vocabulary = self.tokenizer.vocabulary
        self.words = np.sort([self.vocabulary.end, *self.ids("a b")])
        # Any rows of the decoder can serve for the bonuses.
        self.template = Template.of_bert(
            self.vocabulary, 14, head=CopyHead(self.words, np.arange(1, 10))
        )

    def ids(self, text):
        return self.tokenizer.encode([f" {text}"])[0]

    def search(self, backend, longest):
        return Search(backend.sampler(self.folder), self.template, longest)

    def log_prob(self, prompt, answer):
        """Return the log-probability of the answer and its end, with a gradient."""
        stock, (start, end, mask) = self.stock, list(vars(self.vocabulary).values())[:3]
        row, first = [start, *prompt, end, mask, *answer], len(prompt) + 2
        seen = torch.ones(2, len(row), len(row)).tril().bool()
        seen[..., :first] = True
        for done, source in product(range(len(answer) + 1), range(len(prompt))):
            seen[1, first + done, 1 + source] = prompt[source] not in answer[:done]
        types = {}
        if getattr(stock.config, "type_vocab_size", 0) > 1:
            types = {"token_type_ids": (torch.arange(len(row)) >= first).long()[None]}
        heads, decoder = [], stock.get_submodule(FAMILIES[stock.config.model_type].decoder)
        with decoder.register_forward_pre_hook(lambda _, inputs: heads.append(inputs[0][0])):
            found = stock(torch.tensor([row]), seen[None], output_hidden_states=True, **types)
        states, total = found.hidden_states[-1][0], 0
        for site, wanted in enumerate([*answer, end], first):
            options = [(token, found.logits[0, site, token]) for token in self.words]
            for source, token in enumerate(prompt, 1):
                logit = heads[0][site] @ states[source] / len(states[source]) ** 0.5
                holds = features(prompt, answer[: site - first])[source - 1]
                options.append((token, logit + found.logits[0, site, 1:10][holds].sum()))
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
    texts = {"c a d c c": ["a c", "c a d c c a d", "b"], "g": ["g g"]}
    examples = [Example(toy.ids(p), list(map(toy.ids, each))) for p, each in texts.items()]
    expected = -sum(toy.log_prob(prompt, each) for prompt, answers in examples for each in answers)
    gradients = torch.autograd.grad(expected, list(toy.stock.parameters()), allow_unused=True)
    generator, rows = (
        backend.generator(toy.folder),
        left_to_right(examples, toy.template),
    )
    assert -generator.log_probs(rows).values.sum() == pytest.approx(expected.item(), rel=1e-4)
    norm = torch.cat([each.flatten() for each in gradients if each is not None]).norm().item()
    [loss], found = generator.learn([rows], UPDATE)
    assert (loss, found) == pytest.approx((expected.item(), norm), rel=1e-3)


def test_a_large_batch_gives_each_answer_its_own_log_probability(backend, toy_bert):
    toy, rng = Toy(toy_bert), np.random.default_rng(0)
    kinds = [
        Example(toy.ids(p), [toy.ids(a), toy.ids("b")])
        for p, a in [("c d c", "c c"), ("e", "a e a")]
    ]
    picks = rng.integers(2, size=300)
    rows = left_to_right([kinds[pick] for pick in picks], toy.template)
    found = backend.generator(toy_bert).log_probs(rows).values[:, 0]
    expected = np.array([[toy.log_prob(p, a).item() for a in answers] for p, answers in kinds])
    assert np.bincount(answer_numbers(rows), found) == pytest.approx(
        expected[picks].ravel(), abs=1e-3
    )


def test_a_policy_gradient_needs_only_the_two_operations(backend, toy_bert):
    """Plain text, from left to right, is rewarded for each b and punished for each other token."""
    toy, generator = Toy(toy_bert), backend.generator(toy_bert)
    words, [b] = np.sort([toy.vocabulary.end, *toy.ids("a b c d")]), toy.ids("b")
    template = replace(toy.template, head=CopyHead(words, np.arange(1, 10)))
    search, shares = Search(generator.sampler(), template, 4), []
    for step in range(25):
        [found] = search.drawn([[]], Stream(step).keys(np.arange(16))[None], 100, 1.0)
        texts = [each.ids for each in found]
        rewards = np.array([text.count(b) / len(text) for text in texts])
        rows = left_to_right([Example([], [text]) for text in texts], template)
        advantages = (rewards - rewards.mean())[answer_numbers(rows), None]
        generator.learn([replace(rows, weights=rows.weights * advantages)], UPDATE)
        shares.append(rewards.mean())
    assert shares[0] < 0.5
    assert shares[-1] > 0.9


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
    extended = _Decoding._extended
    if backend.libraries[0] == "jax":
        monkeypatch.setattr("bertgan.backends.jax.tuning.on_gpu", lambda device: True)
    monkeypatch.setattr("bertgan.backends.torch.decoder.fixed_shapes", lambda device: True)
    monkeypatch.setattr(_Decoding, "_extended", lambda *both: trips.append(1) or extended(*both))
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
    term = Term(batch, lambda logits, gradients, xp: gradients * logits, np.array([-1.0, 1.0]))
    discriminator.step([term], replace(UPDATE, rate=1e-3))
    assert np.sign(discriminator.score(batch) - expected).tolist() == [1, -1]


@torch.no_grad()
def test_a_pseudo_mask_predicts_each_token_as_a_mask_after_the_text_so_far(backend, toy):
    vocabulary, stock = toy.vocabulary, toy.stock
    allowed = np.isin(np.arange(len(vocabulary.ordinary)), toy.words)
    template = Template.of_bert(vocabulary, 14, allowed=allowed, pseudo_mask=vocabulary.mask)

    def log_prob(text):
        total = 0
        for done, wanted in enumerate([*text, vocabulary.end]):
            row = torch.tensor([[vocabulary.start, vocabulary.end, *text[:done], vocabulary.mask]])
            seen = torch.ones(1, 1, done + 3, done + 3).tril().bool()
            typed = getattr(stock.config, "type_vocab_size", 0) > 1
            types = {"token_type_ids": torch.arange(done + 3).clamp(max=1)[None]} if typed else {}
            total += stock(row, seen, **types).logits[0, -1].log_softmax(0)[wanted].item()
        return total

    texts = [list(each) for length in (1, 2) for each in product(toy.ids("a b"), repeat=length)]
    expected = list(map(log_prob, texts))
    rows = left_to_right([Example([], texts[:4]), *(Example([], [x]) for x in texts[4:])], template)
    found = backend.generator(toy.folder).log_probs(rows).values[:, 0]
    assert np.bincount(answer_numbers(rows), found) == pytest.approx(expected, abs=1e-3)
    [beams] = Search(backend.sampler(toy.folder), template, 2).best([[]], 8)
    totals = {tuple(x.ids): x.score * (len(x.ids) + 1) for x in beams if x.ended}
    assert totals == pytest.approx(dict(zip(map(tuple, texts), expected, strict=True)), abs=1e-3)
