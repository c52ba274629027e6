"""Expected values from transformers' own models, with none of a backend's code."""

from functools import cache

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from bertgan import Experiment
from bertgan.adapters.progress import silent
from bertgan.domain.noise import Stream, gumbel
from bertgan.ports.sampler import Chains
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.trial.building import task_of

_causal = cache(AutoModelForCausalLM.from_pretrained)


@torch.no_grad()
def losses(folder, ids):
    """A causal model's −log p of each id after the first."""
    ids = torch.tensor(ids)
    logits = _causal(folder)(ids[None]).logits[0]
    return torch.nn.functional.cross_entropy(logits[:-1], ids[1:], reduction="none").tolist()


def perplexity(folder, texts):
    """The mean of the texts' perplexities after a start token. An empty text has none."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    rows = ([tokenizer.bos_token_id, *tokenizer.encode(text)] for text in texts)
    return np.mean([np.exp(np.mean(losses(folder, row))) for row in rows if row[1:]])


class Masked:
    """A masked language model, which also runs plans as a sampler does."""

    def __init__(self, folder):
        self.model = AutoModelForMaskedLM.from_pretrained(folder)

    @torch.no_grad()
    def log_probs(self, ids, lengths):
        """``[rows, width, tokens]``"""
        present = torch.tensor(np.arange(ids.shape[1]) < lengths[:, None])
        return self.model(torch.tensor(ids), present).logits.log_softmax(-1).numpy()

    def run(self, plan, chains, first, stop):
        ids, log_probs = chains.ids.copy(), chains.log_probs.copy()
        for phase in plan.between(first, stop):
            for step, temperature in enumerate(phase.temperatures):
                rows, places = np.nonzero(phase.sites[:, step] >= 0)
                sites, keys = phase.sites[rows, step, places], phase.keys[rows, step, places]
                if plan.mask is not None:
                    ids[rows, sites] = plan.mask
                table = self.log_probs(ids, plan.start.lengths)
                for row, site, key in zip(rows, sites, keys[:, None], strict=True):
                    scores = np.where(plan.allowed, table[row, site], -np.inf)
                    tokens = np.argsort(-scores)[: phase.cut and phase.cut.top_k].astype(np.int32)
                    drawn = tokens[(scores[tokens] / temperature + gumbel(key, tokens)).argmax()]
                    ids[row, site], log_probs[row, site] = drawn, table[row, site, drawn]
        return Chains(ids, log_probs)


def samples(result, stage, folder):
    """What the model in a folder draws with the settings and noise of a trial's stage."""
    config = Experiment.from_file(result.folder / "config.toml").config
    inputs, numbers = task_of(config), range(config.sampling.count)
    source = Sampling.of(inputs.model, config.sampling).source(Masked(folder), inputs.text.lengths)
    blocks = source.blocks(Stream(config.seed).split(stage), numbers, stage, silent)
    return [sample for block in blocks for sample in block]


def assert_after_is_trained(result, start):
    """``before`` is drawn from the model at ``start``, and ``after`` from the saved generator."""
    assert result.samples["before"] == samples(result, "before", start)
    assert result.samples["after"] == samples(result, "after", result.folder / "generator")
    # The stages have different noise, so only this shows that training changed the samples.
    assert result.samples["after"] != samples(result, "after", start)
