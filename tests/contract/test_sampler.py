import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.text.batching import pad
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.ports.generator import Update
from bertgan.ports.sampler import Chains, Phase, Plan
from tests.fakes import VOCABULARY, blanks, draws, planned, runner
from tests.toys import CLS, MASK, SEP


def plan_for(lengths, steps, **changes):
    return planned("gibbs", lengths, draws(steps, **{"top_k": 2} | changes), seed=3)


def start(plan):
    return Chains(plan.start.ids, np.zeros(plan.start.ids.shape, np.float32))


def finish(sampler, method, rows, how):
    return [drawn.ids for drawn in runner(sampler, method, how)(rows, Stream(3))]


@pytest.fixture(scope="module")
def sampler(backend, toy_bert):
    return backend.generator(toy_bert).sampler()


def test_a_step_draws_what_the_stock_model_and_numpys_noise_would(backend, random_tiny):
    rows = [[101, 1996, 4937, 2938, 2006, 1996, 13523, 102], [101, 2009, 30001, 1012, 102]]
    sites = np.array([[[2, 5]], [[3, -1]]])
    keys = Stream(0).keys(np.arange(4)).reshape(sites.shape)
    plan = Plan(pad(rows), 103, np.ones(30522, bool), (Phase(sites, keys, np.ones(1), None),))
    chains = backend.generator(random_tiny).sampler().run(plan, start(plan), 0, 1)

    stock = AutoModelForMaskedLM.from_pretrained(random_tiny)
    for number, (row, redrawn) in enumerate(zip(rows, [[2, 5], [3]], strict=True)):
        ids, log_probs = np.array(row), np.zeros(len(row))
        ids[redrawn] = 103
        with torch.no_grad():
            table = stock(torch.tensor(ids)[None]).logits[0, redrawn].log_softmax(-1).numpy()
        noise = gumbel(keys[number, 0, : len(redrawn), None], np.arange(30522, dtype=np.int32))
        ids[redrawn] = (table + noise).argmax(-1)
        log_probs[redrawn] = table[range(len(redrawn)), ids[redrawn]]
        assert chains.ids[number, : len(row)].tolist() == ids.tolist()
        assert chains.log_probs[number, : len(row)] == pytest.approx(log_probs, abs=1e-4)


def test_slices_add_up_to_the_whole_plan_and_leave_their_input_alone(sampler):
    plan = plan_for([6] * 5, 20)
    whole = sampler.run(plan, start(plan), 0, 20)
    parts = sampler.run(plan, sampler.run(plan, start(plan), 0, 7), 7, 20)
    assert (parts.ids == whole.ids).all()
    assert parts.log_probs == pytest.approx(whole.log_probs)
    assert (plan.start.ids[:, 1:-1] == MASK).all()


@pytest.mark.parametrize(
    ("method", "steps"),
    [*((name, 4 if name == "confidence" else 120) for name in METHODS), ("ancestral", 4)],
)
def test_a_sample_does_not_depend_on_its_neighbours_or_their_lengths(sampler, method, steps):
    rows, how = blanks([11, 2, 11]), draws(steps, top_k=2)
    for row, among_others in zip(rows, finish(sampler, method, rows, how), strict=True):
        [alone] = finish(sampler, method, [row], how)
        assert among_others == alone
        assert VOCABULARY.ordinary[alone[1:-1]].all()


@pytest.mark.parametrize("top_k", [5, 1000])
def test_a_top_k_above_the_allowed_tokens_draws_only_those(sampler, top_k):
    how = draws(40, allowed=np.arange(12) == 9, top_k=top_k)
    assert finish(sampler, "gibbs", blanks([2] * 50), how) == [[CLS, 9, 9, SEP]] * 50


def test_bfloat16_is_close_to_float32_and_follows_training(coarse_backend, sampler, toy_bert):
    generator = coarse_backend.generator(toy_bert)
    coarse, plan = generator.sampler(), plan_for([1] * 500, 1, burn_in_share=1)
    low, high = (each.run(plan, start(plan), 0, 1) for each in (coarse, sampler))
    same = (low.ids == high.ids).all(1)
    assert same.mean() > 0.95
    assert 1e-5 < np.abs(low.log_probs - high.log_probs)[same].max() < 0.2

    rare = 5 + np.bincount(low.ids[:, 1], minlength=12)[5:].argmin()
    sites, wanted = np.array([[1]]), np.array([[[rare]]])
    for _ in range(5):
        proposal = propose(generator, pad([[CLS, MASK, SEP]]), sites, 1, include=wanted)
        update = Update(0.05, 1e-8, (0.9, 0.999), 0, 1)
        generator.learn([with_gradient(proposal, np.array([[[0, -1.0]]]))], update)
    assert (coarse.run(plan, start(plan), 0, 1).ids[:, 1] == rare).mean() > 0.5
