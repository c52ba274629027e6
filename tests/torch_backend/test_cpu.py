"""The CPU's products and threads change speed, and nothing else."""

import threading
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from bertgan.backends.torch import TorchBackend, products
from bertgan.backends.torch.stock_layers import speed_up
from bertgan.backends.torch.threads import shares, side_by_side
from bertgan.domain.training.proposals import propose
from tests.hand_plans import plan_of, run


@pytest.fixture(params=["AVX512", "AVX2"])
def either_library(request, monkeypatch):
    """oneDNN is chosen only with AVX-512, but runs on any x86 CPU."""
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: request.param)


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize(
    ("kind", "toy"), [(AutoModelForMaskedLM, "toy_bert"), (AutoModelForCausalLM, "toy_gpt2")]
)
def test_logits_and_gradients_equal_the_stock_models(request, kind, toy):
    stock = kind.from_pretrained(request.getfixturevalue(toy))
    speed_up(ours := deepcopy(stock))
    ids = torch.randint(12, (3, 7), generator=torch.Generator().manual_seed(0))
    outputs = [model(ids, labels=ids) for model in (stock, ours)]
    torch.testing.assert_close(outputs[1].logits, outputs[0].logits, atol=1e-4, rtol=1e-4)
    for output in outputs:
        output.loss.backward()
    for mine, theirs in zip(ours.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, theirs.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.usefixtures("either_library")
def test_the_public_operators_stand_in_for_missing_private_ones(monkeypatch, toy_bert):
    def results():
        generator, plan = TorchBackend("cpu", "float32").generator(toy_bert), plan_of([5, 7])
        proposal = propose(generator, plan.start, np.ones((2, 1), int), 3)
        return run(generator.sampler(), plan), proposal.log_probs

    samples, log_probs = results()
    monkeypatch.setattr(products, "_onednn", SimpleNamespace())
    assert results() == (samples, pytest.approx(log_probs, abs=1e-4))


@pytest.mark.parametrize(("samples", "sizes"), [(1, [1]), (23, [23]), (25, [8, 8, 9])])
def test_shares_hold_each_sample_once(monkeypatch, samples, sizes):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    parts = [range(samples)[share] for share in shares(samples, torch.device("cpu"))]
    assert list(map(len, parts)) == sizes
    assert [sample for part in parts for sample in part] == list(range(samples))


def test_a_failed_job_stops_the_others_and_leaves_the_thread_count():
    threads, started, seen = torch.get_num_threads(), threading.Event(), []

    def failing():
        started.wait()
        yield
        raise KeyboardInterrupt

    def endless():
        seen.append(torch.get_num_threads())
        started.set()
        while True:
            yield

    with pytest.raises(KeyboardInterrupt):
        side_by_side([failing(), endless()])
    assert (seen, torch.get_num_threads()) == ([1], threads)
