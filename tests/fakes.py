"""Small working stand-ins for the ports, in NumPy."""

import numpy as np
from bertgan.domain.plans import Draws

from bertgan.domain.noise import gumbel
from bertgan.ports import Chains, Proposal, Vocabulary
from tests.toys import BERT_TOKENS, CLS, MASK, PAD, SEP, UNK

VOCABULARY = Vocabulary(CLS, SEP, MASK, PAD, UNK, np.arange(len(BERT_TOKENS)) > MASK)


def draws(steps, **changes):
    usual = {"burn_in_share": 0.5, "top_k": 100, "temperature": 1, "special_tokens": False}
    return Draws(**{"vocabulary": VOCABULARY, "steps": steps} | usual | changes)


class Words:
    def encode(self, texts):
        return [[BERT_TOKENS.index(word) for word in text.split()] for text in texts]

    def decode(self, ids):
        return " ".join(BERT_TOKENS[token] for token in ids)


class Unigram:
    """A generator and sampler that ignores context, and learns by plain gradient descent."""

    def __init__(self):
        self.logits = np.where(VOCABULARY.ordinary, 0.0, -30.0)
        self.updates, self.dropouts = [], []

    def propose(self, batch, sites, top_k, *, include=None, dropout=None):
        self.dropouts.append(dropout)
        candidates = np.tile(np.argsort(-self.logits)[:top_k], (*sites.shape, 1))
        if include is not None:
            candidates = np.concatenate([candidates, include], -1)
        log_probs = self.logits - np.logaddexp.reduce(self.logits)
        return Proposal(candidates, log_probs[candidates], candidates)

    def step(self, gradients, update):
        self.updates.append(update)
        for candidates, gradient in gradients:
            np.subtract.at(self.logits, candidates, update.rate * gradient)
        return float(np.linalg.norm(gradient))

    def sampler(self):
        return self

    def run(self, plan, chains, first, stop):
        ids, tokens = chains.ids.copy(), np.arange(len(self.logits), dtype=np.int32)
        logits = np.where(plan.allowed, self.logits, -np.inf)
        for phase in plan.between(first, stop):
            for step in range(len(phase.temperatures)):
                drawn = (logits + gumbel(phase.keys[:, step, :, None], tokens)).argmax(-1)
                np.put_along_axis(ids, phase.sites[:, step], drawn, 1)
        return Chains(ids, chains.log_probs)


class Stubborn:
    """A discriminator with one logit for real batches in training, and another for all else."""

    def __init__(self, real=2.0, fake=-3.0):
        self.real, self.fake, self.steps = real, fake, []

    def score(self, batch):
        return np.full(len(batch.ids), self.fake)

    def step(self, real, fake, labels, update, *, dropout=None):
        self.steps.append((real, fake, labels, update))
        return np.full(len(real.ids), self.real), self.score(fake)


class Fond(Stubborn):
    """A discriminator whose logit rises with each use of one token."""

    def __init__(self, token):
        super().__init__()
        self.token = token

    def score(self, batch):
        return 0.5 * (batch.ids == self.token).sum(1) - 3

    def sensitivity(self, batch, sites, candidates):
        return 0.5 * (candidates == self.token)
