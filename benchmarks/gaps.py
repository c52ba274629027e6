"""How often ``[MASK:1-4]`` finds the length of a span that was taken out of a sentence.

It needs the thesis's two corpora, and uses their second halves alone.
"""

from collections import Counter

import numpy as np

from benchmarks.charts import publish
from bertgan.adapters.files.corpora import load_corpora
from bertgan.config import configure
from bertgan.domain.asking import Reader
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.gap_lengths import LengthChooser
from bertgan.domain.noise import Stream
from bertgan.domain.text.gaps import marked
from bertgan.services.loaded import LoadedModel

SIZES, COUNT = range(1, 5), 500


def cut(tokenizer, sentences, count):
    """Pairs of a text with a gap and its true size. Each size is as common as the others."""
    random, found = np.random.default_rng(0), []
    for number in random.permutation(len(sentences)):
        text, size = sentences[number], SIZES[len(found) % len(SIZES)]
        ids, spans = tokenizer.located(text)
        begins = [*tokenizer.spelling.after_space[ids], True]
        whole_words = [n for n in range(len(ids) - size + 1) if begins[n] and begins[n + size]]
        if 8 <= len(ids) <= 40 and whole_words and len(found) < count:
            first = random.choice(whole_words)
            start, stop = spans[first][0], spans[first + size - 1][1]
            found.append((marked(f"{text[:start]}[MASK:1-4]{text[stop:]}"), size))
    return zip(*found, strict=True)


def row(name, chosen, true):
    right, counts = np.mean(np.equal(chosen, true)), Counter(chosen)
    margin = 1.96 * np.sqrt(right * (1 - right) / len(true))
    shares = ", ".join(f"{counts[size] / len(true):.0%}" for size in SIZES)
    return f"| {name} | {right:.1%} ± {100 * margin:.1f} | {shares} |"


def lines():
    model, corpora = LoadedModel(configure()), load_corpora(["wiki103", "tbc"])
    sentences = [text for each in corpora.values() for text in each.sentences[2500:]]
    texts, true = cut(model.tokenizer, sentences, COUNT)
    yield "| Length | Right, with 95% margin | How often 1, 2, 3 and 4 are chosen |\n|---|--:|--:|"
    yield row("The best fixed guess", [Counter(true).most_common(1)[0][0]] * COUNT, true)
    for name, top_k in {"Drawn, as by default": 20, "The likeliest, with `--top-k 1`": 1}.items():
        choose = LengthChooser(
            Reader(model.sampler, AdaptiveBatchSize(32)), model.tokenizer, top_k, 1.0
        )
        settled = choose(texts, [Stream(number) for number in range(COUNT)])
        yield row(name, [text.sizes[0][0] for text in settled], true)


if __name__ == "__main__":
    publish("gaps", list(lines()))
