"""A Gibbs step on a randomly initialised model of bert-base's shape, so no network is needed."""

import numpy as np
import pytest

from bertgan import Experiment
from bertgan.bootstrap import Adapters
from bertgan.domain.noise import Stream
from bertgan.domain.plans import gibbs
from bertgan.domain.sampling import run_plan
from bertgan.ports import Vocabulary

SAMPLES, LENGTH, STEPS = 50, 40, 2
VOCABULARY = Vocabulary(101, 102, 103, 0, 100, np.ones(30522, bool))

pytestmark = pytest.mark.benchmark(group=f"{STEPS} Gibbs steps, {SAMPLES} samples of {LENGTH}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from transformers import BertConfig, BertForMaskedLM

    folder = tmp_path_factory.mktemp("bert-base")
    BertForMaskedLM(BertConfig()).save_pretrained(folder)
    return folder


def plan_for(samples):
    settings = {"burn_in_share": 0.5, "top_k": 100, "temperature": 1.0, "special_tokens": True}
    lengths = np.full(len(samples), LENGTH)
    return gibbs(Stream(0), samples, lengths, vocabulary=VOCABULARY, steps=STEPS, **settings)


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_bertgan(benchmark, folder, backend):
    adapters = Adapters(Experiment(backend=backend).config)
    sampler, size = adapters.backend.generator(folder).sampler(), adapters.batch_size
    plans = [plan_for(np.arange(SAMPLES)[i : i + size]) for i in range(0, SAMPLES, size)]

    def sample():
        return np.concatenate([run_plan(sampler, plan, lambda share: None).ids for plan in plans])

    ids = benchmark.pedantic(sample, rounds=3, warmup_rounds=1)
    assert ((ids == VOCABULARY.mask).sum(1) < LENGTH).all()


def test_plain_transformers_loop(benchmark, folder):
    """Logits for whole sentences, in one batch, as the thesis computes them."""
    import torch
    from transformers import BertForMaskedLM

    model = BertForMaskedLM.from_pretrained(folder).to(
        "cuda" if torch.cuda.is_available() else "cpu"
    )
    start = plan_for(np.arange(SAMPLES)).start.ids

    @torch.inference_mode()
    def sample():
        ids = torch.tensor(start, device=model.device)
        for site in range(1, STEPS + 1):
            ids[:, site] = torch.multinomial(model(ids).logits[:, site].softmax(-1), 1)[:, 0]
        return ids.cpu().numpy()

    ids = benchmark.pedantic(sample, rounds=3, warmup_rounds=1)
    assert ((ids == VOCABULARY.mask).sum(1) < LENGTH).all()
