"""Small working stand-ins for the ports, in NumPy."""

import numpy as np

from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.run import Runner
from bertgan.domain.sampling.state import DrawOptions, Models, blank_rows, first_state
from bertgan.domain.training.proposals import propose
from bertgan.ports.generator import Learnt, LogProbs
from bertgan.ports.sampler import Chains, Cut
from bertgan.ports.text import Vocabulary
from tests.toys import BERT_TOKENS, CLS, MASK, PAD, SEP, UNK

VOCABULARY = Vocabulary(CLS, SEP, MASK, PAD, UNK, np.arange(len(BERT_TOKENS)) > MASK)


def draws(steps, top_k=100, top_p=1.0, **changes):
    usual = {
        "allowed": VOCABULARY.ordinary,
        "burn_in_share": 0.5,
        "cut": Cut(top_k, top_p),
        "temperature": 1,
    }
    return DrawOptions(**{"vocabulary": VOCABULARY, "steps": steps} | usual | changes)


def blanks(lengths, numbers=None):
    """Rows of free sites, numbered from 0 unless told otherwise."""
    numbers = range(len(lengths)) if numbers is None else numbers
    return blank_rows(VOCABULARY, np.array(numbers), np.array(lengths))


def planned(method, lengths, how, seed=0):
    """The plan that a method makes for blank rows."""
    return METHODS[method].method.plan(first_state(blanks(lengths), Stream(seed), how))


def runner(sampler, method, how, batch_size=10**6):
    return Runner(METHODS[method].method, how, Models(sampler), AdaptiveBatchSize(batch_size))


class Words:
    vocabulary = VOCABULARY

    def encode(self, texts):
        return [[BERT_TOKENS.index(word) for word in text.split()] for text in texts]

    def decode(self, ids):
        return " ".join(BERT_TOKENS[token] for token in ids)

    write = verbatim = decode


class Unigram:
    """A generator and sampler that ignores context, and learns by plain gradient descent."""

    def __init__(self, logits=None):
        self.logits = np.where(VOCABULARY.ordinary, 0.0, -30.0) if logits is None else logits
        self.updates, self.dropouts = [], []

    def log_probs(self, rows, top_k=0, keep=False):
        self.dropouts.append(rows.dropout)
        best = np.tile(np.argsort(-self.logits)[:top_k], (len(rows.sites), 1))
        candidates = np.concatenate([best, rows.targets], -1)
        log_probs = self.logits - np.logaddexp.reduce(self.logits)
        return LogProbs(candidates, log_probs[candidates], keep or None)

    def propose(self, batch, sites, top_k, *, include=None):
        return propose(self, batch, sites, top_k, include=include)

    def learn(self, batches, update):
        self.updates.append(update)
        self.dropouts += [rows.dropout for rows in batches if not rows.kept]
        log_probs = self.logits - np.logaddexp.reduce(self.logits)
        for rows in batches:
            np.add.at(self.logits, rows.targets, update.rate * rows.weights)
        losses = [float(-(rows.weights * log_probs[rows.targets]).sum()) for rows in batches]
        return Learnt(losses, float(np.linalg.norm(rows.weights)))

    def state(self):
        return {"logits": self.logits}

    def restore(self, state):
        self.logits = state["logits"]

    def sampler(self):
        return self

    def run(self, plan, chains, first, stop):
        # A spare last column takes the draws for site −1.
        ids, log_probs = (np.pad(each, [(0, 0), (0, 1)]) for each in (chains.ids, chains.log_probs))
        logits = np.where(plan.allowed, self.logits, -np.inf)
        table = self.logits - np.logaddexp.reduce(self.logits)
        for phase in plan.between(first, stop):
            tokens = np.argsort(-logits, kind="stable")[: phase.cut and phase.cut.top_k].astype(
                np.int32
            )
            for step, temperature in enumerate(phase.temperatures):
                noise = gumbel(phase.keys[:, step, :, None], tokens)
                drawn = tokens[(logits[tokens] / temperature + noise).argmax(-1)]
                np.put_along_axis(ids, phase.sites[:, step], drawn, 1)
                np.put_along_axis(log_probs, phase.sites[:, step], table[drawn], 1)
        return Chains(ids[:, :-1], log_probs[:, :-1])


class Stubborn:
    """A discriminator with one logit for real batches in training, and another for all else."""

    def __init__(self, real=2.0, fake=-3.0):
        self.real, self.fake, self.steps = real, fake, []

    def score(self, batch):
        return np.full(len(batch.ids), self.fake)

    def step(self, terms, update, *, dropout=None, then=None):
        real, fake = terms
        self.steps.append((real.batch, fake.batch, (real.label, fake.label), update))
        return [
            np.full(len(real.batch.ids), self.real),
            *map(self.score, filter(None, (fake.batch, then))),
        ]


class Fond(Stubborn):
    """A discriminator whose logit rises with each use of one token."""

    def __init__(self, token):
        super().__init__()
        self.token = token

    def score(self, batch):
        return 0.5 * (batch.ids == self.token).sum(1) - 3

    def sensitivity(self, batch, sites, candidates):
        return 0.5 * (candidates == self.token)
