"""What keeping to prose does to the samples of ``generate``, with each sampler.

python -m benchmarks.defaults FOLDER

Samples are kept in the folder, so a stopped run goes on.
"""

import sys
from functools import cache
from pathlib import Path

import bertgan
from benchmarks.charts import publish
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.opening import is_junk

BERT, DISTILBERT = "google-bert/bert-base-uncased", "distilbert/distilbert-base-uncased"
ROWS = [(model, sampler) for model in (BERT, DISTILBERT) for sampler in METHODS]
COUNT, SEED, JUDGE = 50, 2031, "openai-community/gpt2"

load = cache(bertgan.load)


def samples(folder, model, sampler, prose):
    if not (file := folder / f"{Path(model).name}-{sampler}-{prose}.txt").exists():
        texts = load(model).generate(COUNT, sampler=sampler, prose=prose, seed=SEED)
        file.write_text("\n".join(texts) + "\n", "utf-8")
    return file.read_text("utf-8").splitlines()


def is_words(text):
    """Whether it is in the Latin alphabet, and at least four fifths letters."""
    return not is_junk(text) and sum(map(str.isalpha, text)) >= 0.8 * len(text.replace(" ", ""))


def figures(texts):
    scores = bertgan.score(texts, judge=JUDGE).scores
    share = 100 * sum(map(is_words, texts)) / len(texts)
    return share, scores["perplexity_geometric"], scores["unique2/self"]


def lines(folder):
    yield "| Model | Sampler | Mostly words, % | Perplexity | Unique bigrams, % |"
    yield "|---|---|--:|--:|--:|"
    for model, sampler in ROWS:
        without, within = (figures(samples(folder, model, sampler, p)) for p in (False, True))
        cells = (f"{old:,.0f} → {new:,.0f}" for old, new in zip(without, within, strict=True))
        yield f"| {Path(model).name} | `{sampler}` | {' | '.join(cells)} |"


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    publish("defaults", list(lines(Path(sys.argv[1]))))
