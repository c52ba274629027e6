"""How well a guide steers bert-base's sentiment, and what including three words costs.

python -m benchmarks.steering [SEED] [COUNT]
"""

import re
import sys
import time
from itertools import pairwise

import numpy as np

import bertgan
from benchmarks.charts import publish
from bertgan.domain.text.words import spaced
from bertgan.wiring.backends import load_backend
from bertgan.wiring.classifier import Labeller
from bertgan.wiring.options import configured

GUIDE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CHECK, JUDGE = "nlptown/bert-base-multilingual-uncased-sentiment", "openai-community/gpt2"
TRIPLES = ["river night music", "doctor letter morning", "city horse won", "small church fire"]


def timed(model, requests, count, seed):
    """The texts, shared evenly among the requests, and the seconds that they took."""
    start = time.perf_counter()
    sets = [
        model.generate(count // len(requests), seed=seed + number, **request)
        for number, request in enumerate(requests)
    ]
    return sets, time.perf_counter() - start


def measures(texts, seconds):
    bigrams = {pair for text in texts for pair in pairwise(spaced(text).split())}
    perplexity = bertgan.score(texts, judge=JUDGE).scores["perplexity_geometric"]
    return np.array([perplexity, len(bigrams), seconds])


def lines(seed, count):
    model, stars = bertgan.load(), Labeller(CHECK, load_backend(configured()))

    def positive(texts):
        """Whether four or five stars are likelier than one or two."""
        chances = np.exp(stars(texts))
        return chances[:, 3:].sum(1) > chances[:, :2].sum(1)

    def row(name, held, texts, seconds):
        ratios = " | ".join(f"{ratio:.2f}×" for ratio in measures(texts, seconds) / usual)
        return f"| {name} | {held:.1%} | {ratios} |"

    [plain], seconds = timed(model, [{}], count, seed)
    usual = measures(plain, seconds)
    yield "| Steering | As wanted | Perplexity | Distinct bigrams | Time |\n|---|--:|--:|--:|--:|"
    yield (
        f"| None | {positive(plain).mean():.1%} positive | {usual[0]:.0f} | {usual[1]:,.0f} "
        f"| {seconds / count:.2f} s a sample |"
    )
    for label in "positive", "negative":
        [texts], seconds = timed(model, [{"guide": f"{GUIDE}:{label}"}], count, seed)
        held = positive(texts) == (label == "positive")
        yield row(f"`--guide`, {label}", held.mean(), texts, seconds)
    sets, seconds = timed(model, [{"include": words.split()} for words in TRIPLES], count, seed)
    held = [
        all(re.search(rf"\b{word}\b", text) for word in words.split())
        for words, texts in zip(TRIPLES, sets, strict=True)
        for text in texts
    ]
    yield row(
        "`--include`, three words", np.mean(held), [t for each in sets for t in each], seconds
    )


def main(seed=2030, count=200):
    publish("steering", list(lines(seed, count)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
