"""How well a guide steers bert-base's sentiment, and what including three words costs.

    python -m benchmarks.steering FOLDER

Samples are kept in the folder, so a stopped run goes on.
"""

import json
import re
import sys
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

import bertgan
from benchmarks.charts import publish
from bertgan.adapters.models.classifier import TextClassifier
from bertgan.bootstrap import load_backend
from bertgan.config import configure
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.text.words import spaced

GUIDE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CHECK, JUDGE = "nlptown/bert-base-multilingual-uncased-sentiment", "openai-community/gpt2"
TRIPLES = ["river night music", "doctor letter morning", "city horse won", "small church fire"]
SEED, LENGTH, BLOCK, BLOCKS = 2030, 12, 50, 4
POSITIVE, NEGATIVE = ({"guide": f"{GUIDE}:{label}"} for label in ("positive", "negative"))
PARTICLES, METROPOLIS = {"strength": 4}, {"strength": 2, "candidates": 1}
# A method that is given as an object is not guided as it goes: its finished samples are resampled.
BEST = {"strength": 1000, "candidates": 6, "sampler": METHODS["sweep"].method}
#: The arguments of each block of samples, by what is wanted and the way to get it. An arm is
#: compared with the last unsteered one before it.
ARMS = {
    ("Nothing", "Unsteered"): [{}] * BLOCKS,
    ("Positive", "6 particles"): [POSITIVE | PARTICLES] * BLOCKS,
    ("Negative", "6 particles"): [NEGATIVE | PARTICLES] * BLOCKS,
    ("Positive", "Metropolis-Hastings"): [POSITIVE | METROPOLIS] * 2,
    ("Negative", "Metropolis-Hastings"): [NEGATIVE | METROPOLIS] * 2,
    ("Positive", "Best of 6"): [POSITIVE | BEST],
    ("Three words", "`--include`"): [{"include": words.split()} for words in TRIPLES],
    ("Nothing, in 40 tokens", "Unsteered"): [{"length": 40}] * 2,
    ("Three words, in 40", "`--include`"): [
        {"include": w.split(), "length": 40} for w in TRIPLES[:2]
    ],
}

model = cache(bertgan.load)
labeller = cache(lambda name: TextClassifier(name, load_backend(configure())))


def block(folder, arm, number):
    """Some samples, the processor's seconds that they took, and the judge's log-perplexity."""
    if not (file := folder / f"{'-'.join(arm)}-{number}.json").exists():
        generate, start = model().generate, time.process_time()
        options = {"length": LENGTH, "prose": False} | ARMS[arm][number]
        texts = generate(BLOCK, seed=SEED + number, **options)
        seconds = time.process_time() - start
        perplexity = bertgan.score(texts, judge=JUDGE).scores["perplexity_geometric"]
        file.write_text(json.dumps([texts, seconds, np.log(perplexity)]))
    return json.loads(file.read_text())


def figures(folder, arm, blocks):
    """The samples, with their perplexity, distinct bigrams and seconds."""
    sets, seconds, logs = zip(*(block(folder, arm, n) for n in range(blocks)), strict=True)
    texts = [text for each in sets for text in each]
    bigrams = {pair for text in texts for pair in pairwise(spaced(text).split())}
    return texts, np.array([np.exp(np.mean(logs)), len(bigrams), sum(seconds)])


def positive(texts):
    """Whether four or five stars are likelier than one or two."""
    chances = np.exp(labeller(CHECK)(texts))
    return chances[:, 3:].sum(1) > chances[:, :2].sum(1)


def success(wanted, texts):
    """The share of the texts that are as wanted, and the guide's mean score."""
    if wanted.startswith("Three words"):
        pairs = zip(np.repeat(TRIPLES, BLOCK)[: len(texts)], texts, strict=True)
        held = [all(re.search(rf"\b{w}\b", text) for w in words.split()) for words, text in pairs]
        return f"{np.mean(held):.1%} |"
    odds = labeller(GUIDE).scorer(wanted)(texts)
    error = np.std(odds, ddof=1) / np.sqrt(len(odds))
    held = positive(texts) == (wanted == "Positive")
    return f"{held.mean():.1%} | {odds.mean():.1f} ± {error:.1f}"


def lines(folder):
    names = "Samples", "As wanted", "The guide's score", "Perplexity", "Distinct bigrams", "Time"
    yield f"| Wanted | Method | {' | '.join(names)} |\n|---|---{'|--:' * len(names)}|"
    for arm, blocks in ARMS.items():
        texts, ours = figures(folder, arm, len(blocks))
        if arm[1] == "Unsteered":
            plain, held = arm, f"{positive(texts).mean():.1%} positive |"
            shown = f"{ours[0]:.0f} | {ours[1]:,.0f} | {ours[2] / len(texts):.1f} s a sample"
        else:
            held, usual = success(arm[0], texts), figures(folder, plain, len(blocks))[1]
            shown = " | ".join(f"{ratio:.2f}×" for ratio in ours / usual)
        yield f"| {' | '.join(arm)} | {len(texts)} | {held} | {shown} |"


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    publish("steering", list(lines(folder)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
