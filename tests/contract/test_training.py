"""Generator and discriminator, against plain autograd on the stock transformers models."""

import math

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

from bertgan import BertganError
from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.rows import bidirectional
from bertgan.domain.text.batching import pad
from bertgan.domain.training import estimators
from bertgan.domain.training.adversary import Labels, terms
from bertgan.domain.training.fakes import Fakes
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.domain.training.schedules import scheduled
from bertgan.ports.generator import Update
from bertgan.thesis import training as thesis
from tests import toys
from tests.toys import CLS, MASK, SEP

INPUTS = pad([[CLS, *[MASK] * 4, SEP]] * 3)
SITES = np.tile(np.arange(1, 5), (3, 1))
REAL = pad([[CLS, 5, 6, 7, SEP], [CLS, 8, SEP]])
FAKE = pad([[CLS, 9, 9, 9, SEP], [CLS, 10, 11, 5, SEP]])
TERMS = terms(REAL, FAKE, Labels(1, 0))
HEAD = np.linspace(-1, 1, 16, dtype=np.float32)
BIAS = "cls.predictions.bias"


def descent(clip):
    """With so large an ε, Adam's first step is minus the gradient itself."""
    return Update(rate=1e9, epsilon=1e9, betas=(0.9, 0.999), weight_decay=0, clip=clip)


def reloaded(model, kind, folder):
    model.save(folder)
    return kind.from_pretrained(folder)


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def gradient(loss, model):
    return flat(torch.autograd.grad(loss, [*model.parameters()]))


def assert_descended(before, after, expected):
    moved = flat(before.parameters()) - flat(after.parameters())
    assert (moved - expected).norm() / expected.norm() < 1e-4


def classify(model, batch):
    present = np.arange(batch.ids.shape[1]) < batch.lengths[:, None]
    return model(torch.tensor(batch.ids), torch.tensor(present)).logits[:, 0]


@pytest.mark.parametrize(("temperature", "clip"), [(1.0, 1e9), (0.5, 1.0)])
def test_the_thesis_gradient_matches_autograd(backend, toy_bert, tmp_path, temperature, clip):
    verdicts, label = np.array([-3.0, 0.5, 4.0]), 0.93
    keys = Stream(0).keys(np.arange(3)[:, None], SITES)
    generator = backend.generator(toy_bert)
    proposal = propose(generator, INPUTS, SITES, top_k=10)
    fakes = Fakes(INPUTS, MASK, SITES, proposal, keys, temperature)
    ours = thesis.estimator(fakes, estimators.Verdict(verdicts, label, None))
    norm = generator.learn([with_gradient(proposal, ours)], descent(clip)).norm

    stock = AutoModelForMaskedLM.from_pretrained(toy_bert)
    logits, ids = stock(torch.tensor(INPUTS.ids)).logits[:, 1:-1].topk(10)
    noise = torch.tensor(gumbel(keys[..., None], ids.int().numpy()))
    soft = ((logits + noise) / temperature).softmax(-1)
    drawn = ((one_hot(soft.argmax(-1), 10) + (soft - soft.detach())) * ids).sum(-1)
    # The discriminator's value, with the gradient of the sum of the sentence's ids.
    skipped = torch.tensor(verdicts) + (drawn.sum(1) - drawn.sum(1).detach())
    loss = binary_cross_entropy_with_logits(skipped, torch.full_like(skipped, label))
    expected = gradient(loss, stock)

    assert fakes.batch.ids[:, 1:-1].tolist() == drawn.tolist()
    assert norm == pytest.approx(expected.norm().item(), rel=1e-4)
    assert norm > 1
    after = reloaded(generator, AutoModelForMaskedLM, tmp_path)
    assert_descended(stock, after, expected * min(1, clip / norm))


def test_straight_through_matches_autograd_through_both_models(backend, toy_bert, tmp_path):
    inputs, label = pad([[CLS, MASK, 6, MASK, MASK, SEP], [CLS, MASK, MASK, SEP]]), 0.93
    keys, sites = Stream(0).keys(np.arange(2)[:, None], SITES[:2]), SITES[:2]
    generator, discriminator = backend.generator(toy_bert), backend.discriminator(toy_bert, HEAD)
    proposal = propose(generator, inputs, sites, top_k=10)
    fakes = Fakes(inputs, MASK, sites, proposal, keys, 0.7)
    verdict = estimators.Verdict(discriminator.score(fakes.batch), label, discriminator)
    generator.learn(
        [with_gradient(proposal, estimators.straight_through(fakes, verdict))], descent(1e9)
    )

    stock = AutoModelForMaskedLM.from_pretrained(toy_bert)
    judge = reloaded(discriminator, AutoModelForSequenceClassification, tmp_path / "judge")
    tokens, table = torch.tensor(inputs.ids), judge.get_input_embeddings().weight
    present = torch.tensor(np.arange(6) < inputs.lengths[:, None])
    logits, ids = stock(tokens, present).logits.topk(10)
    noise = gumbel(np.pad(keys, [(0, 0), (1, 1)])[..., None], ids.int().numpy())
    soft = ((logits + torch.tensor(noise).float()) / 0.7).softmax(-1)
    drawn = ((one_hot(soft.argmax(-1), 10) + (soft - soft.detach()))[..., None] * table[ids]).sum(2)
    words = torch.where((tokens == MASK)[..., None], drawn, table[tokens])
    verdicts = judge(inputs_embeds=words, attention_mask=present).logits[:, 0]
    loss = binary_cross_entropy_with_logits(verdicts, torch.full_like(verdicts, label))
    after = reloaded(generator, AutoModelForMaskedLM, tmp_path / "after")
    assert_descended(stock, after, gradient(loss, stock))


def test_the_optimiser_is_the_adamw_of_2020(backend, tmp_path):
    # With no word embeddings the logits are the bias, so we can choose its gradient exactly.
    path = toys.save_bert(tmp_path) / "model.safetensors"
    weights = load_file(path)
    weights["bert.embeddings.word_embeddings.weight"].zero_()
    save_file(weights, path, {"format": "pt"})
    generator, base = backend.generator(tmp_path), Update(2e-6, 1e-3, (0.9, 0.999), 0.0, 1.0)

    moves, expected, mean, square = [], [0.0], 0.0, 0.0
    for step, slope in enumerate([1e-3, -4e-3, 2e-3], 1):
        proposal = propose(generator, INPUTS, SITES, top_k=1, include=np.tile([5, 6], (3, 4, 1)))
        gradients = np.zeros(proposal.log_probs.shape)
        gradients[0, 0, 1:] = slope, -slope
        update = thesis.early_epsilon(scheduled, base, step, steps=4)
        generator.learn([with_gradient(proposal, gradients)], update)
        generator.save(tmp_path / str(step))
        moves.append(load_file(tmp_path / str(step) / "model.safetensors")[BIAS][5].item())
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        rate = 2e-6 * (5 - step) / 4 * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        expected.append(expected[-1] - rate * mean / (math.sqrt(square) + 1e-3))
    assert moves[0] == pytest.approx(-6.13e-8, abs=0.005e-8)
    assert moves == pytest.approx(expected[1:], rel=1e-4)


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_learning_matches_autograd_and_adds_up(backend, toy_bert, tmp_path, share):
    """The batch has enough tokens to be split into pieces."""
    rng = np.random.default_rng(0)
    real = pad([[CLS, *rng.integers(5, 12, n), SEP] for n in rng.integers(1, 9, 500)])
    present = np.arange(real.ids.shape[1]) < real.lengths[:, None]
    weights = rng.random(present.shape) * (rng.random(present.shape) < share) * present
    tokens = rng.integers(5, 12, present.shape)
    generator, stock = backend.generator(toy_bert), AutoModelForMaskedLM.from_pretrained(toy_bert)
    batches = [bidirectional(real, tokens, part * weights) for part in (0.25, 0.75)]
    found = sum(generator.learn(batches, descent(1e9)).losses)

    log_probs = stock(torch.tensor(real.ids), torch.tensor(present)).logits.log_softmax(-1)
    loss = -(log_probs * one_hot(torch.tensor(tokens), 12)).sum(-1).mul(torch.tensor(weights)).sum()
    assert found == pytest.approx(loss.item(), rel=1e-4)
    after = reloaded(generator, AutoModelForMaskedLM, tmp_path)
    assert_descended(stock, after, gradient(loss, stock))


def test_one_step_may_sum_several_proposals(backend, toy_bert, tmp_path):
    generator, stock = backend.generator(toy_bert), AutoModelForMaskedLM.from_pretrained(toy_bert)
    pairs, loss = [], 0
    for batch, sites in (INPUTS, SITES), (FAKE, np.array([[3], [1]])):
        proposal = propose(generator, batch, sites, 2, include=np.full((*sites.shape, 1), 7))
        pairs.append(
            with_gradient(proposal, np.broadcast_to([0, 0, 1.0], proposal.log_probs.shape))
        )
        table = stock(torch.tensor(batch.ids)).logits.log_softmax(-1)
        wanted = table[..., 7].gather(1, torch.tensor(sites))
        assert proposal.log_probs[..., 2] == pytest.approx(wanted.detach().numpy(), abs=1e-4)
        loss += wanted.sum()
    generator.learn(pairs, descent(1e9))
    after = reloaded(generator, AutoModelForMaskedLM, tmp_path)
    assert_descended(stock, after, gradient(loss, stock))


@pytest.mark.parametrize("rule", ["twice", "once"])
def test_the_discriminators_clipping_rules_match_autograd(backend, toy_bert, tmp_path, rule):
    kind, discriminator = AutoModelForSequenceClassification, backend.discriminator(toy_bert, HEAD)
    stock = reloaded(discriminator, kind, tmp_path / "before")
    assert stock.classifier.weight.tolist() == [HEAD.tolist()]
    given = REAL, FAKE, Labels(0.95, 0.02)
    parts = thesis.clipped_twice(0.5, *given) if rule == "twice" else terms(*given)
    logits = discriminator.step(parts, descent(0.5))

    def clipped(gradients):
        assert gradients.norm() > 0.5
        return 0.5 * gradients / gradients.norm()

    gradients = []
    for batch, label, ours in zip((REAL, FAKE), (0.95, 0.02), logits, strict=True):
        theirs = classify(stock, batch)
        assert ours == pytest.approx(theirs.detach().numpy(), abs=1e-4)
        loss = binary_cross_entropy_with_logits(theirs, torch.full_like(theirs, label))
        gradients.append(gradient(loss, stock))
    real, fake = gradients
    rules = {"twice": clipped(clipped(real) + fake), "once": clipped(real + fake)}
    assert (rules["twice"] - rules["once"]).norm() > 0.01
    assert_descended(stock, reloaded(discriminator, kind, tmp_path / "after"), rules[rule])
    again = backend.discriminator(tmp_path / "after", None)
    assert again.score(REAL) == pytest.approx(discriminator.score(REAL), abs=1e-6)


def test_sensitivity_matches_finite_differences(backend, toy_bert, tmp_path):
    discriminator = backend.discriminator(toy_bert, HEAD)
    stock = reloaded(discriminator, AutoModelForSequenceClassification, tmp_path).double()
    sites, candidates = np.array([[1, 3], [2, 1]]), np.arange(4, 12).reshape(2, 2, 2)
    ours = discriminator.sensitivity(FAKE, sites, candidates)
    table = stock.get_input_embeddings().weight.detach()
    for row, column, option in np.ndindex(ours.shape):
        words = table[FAKE.ids[row]].repeat(2, 1, 1)
        words[0, sites[row, column]] += 1e-6 * table[candidates[row, column, option]]
        moved, still = stock(inputs_embeds=words).logits[:, 0].tolist()
        assert ours[row, column, option] == pytest.approx((moved - still) / 1e-6, abs=1e-3)


def test_dropout_depends_on_its_key_alone(backend, toy_bert):
    generator, discriminator = backend.generator(toy_bert), backend.discriminator(toy_bert, HEAD)
    still = Update(0, 1, (0.9, 0.999), 0, 1)
    for run in (
        lambda key: propose(generator, INPUTS, SITES, 3, dropout=key).log_probs,
        lambda key: discriminator.step(TERMS, still, dropout=key)[1],
    ):
        off, one, two, one_again, off_again = (run(k).tobytes() for k in (None, 1, 2, 1, None))
        assert (off, one) == (off_again, one_again)
        assert len({off, one, two}) == 3


def test_a_checkpoint_without_a_masked_lm_head_is_refused(backend, tmp_path):
    with pytest.raises(BertganError, match=r"cls\.predictions\.transform\.dense\.weight"):
        backend.generator(toys.save_bert(tmp_path, "BertModel"))


def test_a_checkpoint_without_a_pooler_gives_the_same_discriminator_each_time(backend, tmp_path):
    folder = toys.save_bert(tmp_path, "BertForMaskedLM")
    first, second = (backend.discriminator(folder, HEAD).score(REAL) for _ in range(2))
    assert first.tolist() == second.tolist()


def test_a_misshapen_weight_is_named(backend, tmp_path):
    path = toys.save_bert(tmp_path) / "model.safetensors"
    name = "bert.encoder.layer.1.output.dense.weight"
    save_file(load_file(path) | {name: torch.zeros(3, 3)}, path, {"format": "pt"})
    with pytest.raises(BertganError, match=f"misshapen weights: {name}"):
        backend.generator(tmp_path)


def test_a_truncated_file_is_refused(backend, tmp_path):
    path = toys.save_bert(tmp_path) / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(BertganError, match="does not load"):
        backend.generator(tmp_path)


def test_dropout_keeps_the_mean_and_draws_each_mask_apart(backend, where):
    if where["backend"] == "jax":
        from bertgan.backends.jax.layers import Dropouts
        from bertgan.backends.passes import dropout_keys

        masks = Dropouts(dropout_keys(5, 1))
        first, second = (np.asarray(masks(0.1)(np.ones(20_000, np.float32))) for _ in range(2))
    else:
        from bertgan.backends.torch.dropout import Dropout

        masks, ones = Dropout(5), torch.ones(20_000, device=where["device"])
        first, second = (masks(ones, 0.1).cpu().numpy() for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.03
