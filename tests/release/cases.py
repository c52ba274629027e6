"""Seeded uses of the package. Each is a function of an empty folder, and gives what is pinned."""

import json
import re
from dataclasses import asdict
from functools import partial

import bertgan
from tests.release import observe
from tests.release.pins import INPUTS

BERT, ROBERTA, GPT2 = (INPUTS / name for name in ("bert", "roberta", "gpt2"))
CORPUS, OURS, THEIRS = (INPUTS / f"{name}.txt" for name in ("corpus", "ours", "theirs"))
BERT_TINY = "google/bert_uncased_L-2_H-128_A-2"
CPU = {"device": "cpu"}
JAX = {"backend": "jax"}

#: The rates are high enough to show in six steps, and too low to amplify rounding.
TRIAL = CPU | {
    "model": str(BERT),
    "data.corpora": [f"toy={CORPUS}"],
    "data.min_ids": 3,
    "data.max_ids": 20,
    "data.batching": "mixed",
    "data.whole_words": False,
    "sampling.count": 6,
    "sampling.length": 6,
    "sampling.steps": 24,
    "sampling.top_k": 10,
    "sampling.batch_size": 3,
    "sampling.special_tokens": False,
    "sampling.before": False,
    "baseline.model": "none",
    "training.epochs": 2,
    "training.batches": 3,
    "training.batch_size": 4,
    "training.generator.rate": 2e-3,
    "training.discriminator.rate": 2e-3,
    "validation.batches": 1,
    "validation.count": 4,
    "validation.steps": 36,
    "scoring.judge": "none",
    "scoring.bleu_order": 2,
}
EVERY_STAGE = {
    "sampling.before": True,
    "sampling.temperatures": [0.7],
    "sampling.length": "real",
    "data.references": 20,
    "data.real": 10,
    "baseline.model": str(GPT2),
    "scoring.judge": str(GPT2),
    "scoring.copying": True,
}
POOL = {
    "training.estimator": "straight-through",
    "training.fakes": "sweep",
    "training.pool_steps": 4,
    "training.pool_uses": 2,
    "training.minibatch": 3,
    "sampling.sampler": "sweep",
}
GAPS = ["The [MASK] saw a [MASK:2] near the river.", "No gap here.", "[MASK:9], we  left!"]
IN_WORDS = ["the cat[MASK] left", "we want[MASK] a [MASK]s"]
PLAIN = ["the old king saw a small ship near the river", "we like the garden"]


class Cats:
    def measure(self, samples):
        return bertgan.Scores({"cats": sum(text.count("cat") for text in samples) / len(samples)})


def two_at_random(length, steps, rng):
    return [rng.choice(length, 2, replace=False) for _ in range(steps)]


def generate(folder, model=BERT, count=4, **options):
    return bertgan.generate(count, model=model, **CPU, **options)


def fill(folder, texts, model=BERT, count=2, **options):
    return [asdict(each) for each in bertgan.fill(texts, count, model=model, **CPU, **options)]


def score(folder, **options):
    return observe.evaluation(bertgan.score(OURS, {"toy": CORPUS}, **CPU, **options))


def compare(folder, **options):
    sets = {"ours": OURS, "theirs": bertgan.read_texts(THEIRS)}
    return observe.evaluations(bertgan.compare(sets, "starter", **options))


def trial(folder, **settings):
    return observe.brief(bertgan.Experiment(**TRIAL | settings).run(folder, progress=False))


def whole_trial(parent):
    folder = parent / "trial"  # the tables give its name
    result = bertgan.Experiment(**TRIAL | EVERY_STAGE, metrics=[Cats()]).run(folder, progress=False)
    assert result.folder == folder
    found = {"result": observe.result(result), "folder": observe.run_folder(folder)}
    assert bertgan.write_report(folder) == folder / "report.html"
    return found | {"report": observe.report(folder)}


def read_texts(folder):
    (folder / "a.csv").write_bytes('id,review\r\n1,"Café, hot. It was good."\r\n'.encode("cp1252"))
    (folder / "b.log").write_text('{"text": "one  two"}\n\n{"text": "three"}\n')
    table = partial(bertgan.read_texts, folder / "a.csv", column="review", encoding="cp1252")
    return [table(), table(sentences=True), bertgan.read_texts(folder / "b.log", format="jsonl")]


def attributes(folder):
    metric = Cats()
    own = bertgan.Experiment(**TRIAL, metrics=[metric], plan=two_at_random)
    assert (own.metrics, own.plan) == ((metric,), two_at_random)
    return {
        "own": [own.config.own.plan, own.config.own.metrics],
        "check": own.check(),
        "download": own.download(),
        "finished": own.finished_in(folder),
        "seeds": bertgan.Study(bertgan.Experiment()).seeds,
        "scores": asdict(bertgan.Scores()),
    }


def generate_command(folder, *flags):
    return observe.printed("generate", "--model", BERT, "--device", "cpu", *flags).splitlines()


def fill_command(folder, *flags):
    lines = observe.printed("fill", "--model", BERT, "--device", "cpu", *flags).splitlines()
    return [json.loads(line) for line in lines] if "--json" in flags else lines


def score_command(folder):
    flags = "--ref", f"toy={CORPUS}", "--json", "--device", "cpu"
    one = observe.printed("score", OURS, *flags, "--judge", GPT2, "--training", CORPUS)
    two = observe.printed("score", OURS, THEIRS, *flags, "--bleu-order", 3, "--equal-counts")
    return [observe.evaluation(json.loads(one)), observe.evaluations(json.loads(two))]


def sheet_command(folder):
    observe.printed("sheet", OURS, THEIRS, "-n", 3, "--same-style", "--out", folder)
    return {name: observe.lines(folder / name) for name in ("sheet.csv", "key.csv")}


def run_command(folder, preset):
    changes = {
        "baseline.model": "none",
        "scoring.judge": "none",
        "sampling.count": 4,
        "data.max_ids": 20,
        "training.batches": 3,
        "validation.steps": 36,
    }
    flags = [part for key, value in changes.items() for part in ("--set", f"{key}={value}")]
    flags += ["--model", BERT, "--corpus", CORPUS, "--device", "cpu", "--seed", 3]
    observe.printed("run", preset, *flags, "--no-keep-models", "--out", folder)
    found = observe.run_folder(folder)
    return {key: found[key] for key in ("files", "samples", "training")}


def _command(function, *flags):
    return lambda folder: function(folder, *flags)


def _trial(settings):
    return partial(trial, **settings)


SAMPLES = {
    "defaults": generate,
    "sweep": partial(generate, seed=1, top_k=5, temperature=0.8, batch_size=3),
    "short sweep": partial(generate, length=7, steps=8, top_k=5),
    "gibbs": partial(generate, sampler="gibbs", length=6, top_k=5),
    "left-to-right": partial(generate, sampler="left-to-right", length=6, steps=12, top_k=5),
    "all-at-once": partial(generate, sampler="all-at-once", length=6, top_k=5),
    "prefix": partial(generate, prefix="The old  King", length=5),
    "length range": partial(generate, count=6, length=(2, 12)),
    "lengths_from": partial(generate, count=6, lengths_from=PLAIN),
    "spaced": partial(generate, spaced=True),
    "roberta": partial(generate, model=ROBERTA, length=(4, 9), top_k=20),
    "roberta prefix": partial(generate, model=ROBERTA, prefix="the cat", length=5),
    "bert-tiny": partial(generate, model=BERT_TINY, count=3, length=8),
    "command": generate_command,
    "command with flags": _command(
        generate_command, "-n", 3, "--length", "3-8", "--prefix", "we", "--seed", 2, "--top-k", 4
    ),
    "command with lengths": _command(generate_command, "--lengths-from", OURS, "--spaced"),
    "jax sweep": partial(generate, length=(4, 9), top_k=5, **JAX),
}
FILLS = {
    "one gap": partial(fill, texts="The [MASK] left.", count=4),
    "several gaps": partial(fill, texts=GAPS),
    "cautious": partial(fill, texts=GAPS, top_k=3, temperature=0.5, seed=1, batch_size=2),
    "in words": partial(fill, texts=IN_WORDS),
    "word list": partial(fill, texts=GAPS[0], count=4, words=["cat", "ship", "garden"]),
    "mask_share": partial(fill, texts=PLAIN, mask_share=0.4),
    "min_log_prob": partial(fill, texts="The [MASK] left.", count=12, min_log_prob=-2.9),
    "roberta": partial(fill, texts=["the [MASK] saw a [MASK:2].", *IN_WORDS], model=ROBERTA),
    "roberta mask_share": partial(fill, texts=PLAIN, mask_share=0.4, model=ROBERTA),
    "bert-tiny": partial(fill, texts="Zoë bought [MASK] [MASK] in Köln.", model=BERT_TINY),
    "command": _command(fill_command, GAPS[0], "-n", 2),
    "command with json": _command(fill_command, GAPS[0], "-n", 2, "--json"),
    "jax several gaps": partial(fill, texts=GAPS[0], **JAX),
}
SCORES = {
    "defaults": score,
    "every score": partial(score, training=CORPUS, judge=GPT2, metrics=[Cats()]),
    "cased": partial(score, cased=True, tokens="punctuation", bleu_order=2),
    "characters": partial(score, tokens="characters"),
    "compare": partial(compare, bleu_order=2),
    "equal counts": partial(compare, equal_counts=True),
    "equal lengths": partial(compare, equal_lengths=True),
    "command": score_command,
    "sheet": sheet_command,
    "read_texts": read_texts,
    "jax judge": partial(score, judge=GPT2, **JAX),
}
TRIALS = {
    "attributes": attributes,
    "every stage": whole_trial,
    "thesis, by length": _trial(
        {
            "data.texts": [re.sub(r"([.,!'])", r" \1 ", text) for text in observe.lines(CORPUS)],
            "data.batching": "by-length",
            "data.whole_words": True,
            "training.batch_size": 3,
            "sampling.special_tokens": True,
        }
    ),
    "blind, left-to-right": _trial(
        {
            "training.estimator": "blind",
            "sampling.sampler": "left-to-right",
            "sampling.burn_in_share": 0.25,
        }
    ),
    "mlm, bucketed": _trial(
        {
            "training.estimator": "mlm",
            "training.generator.weight_decay": 0.1,
            "data.batching": "bucketed",
            "sampling.length": "corpus",
            "sampling.sampler": "sweep",
        }
    ),
    "straight-through, refill, mlm_weight": _trial(
        {
            "training.estimator": "straight-through",
            "training.fakes": "refill",
            "training.mlm_weight": 0.5,
            "training.temperature": 0.8,
        }
    ),
    "straight-through, pool, minibatch": _trial(POOL),
    "policy-gradient, own plan": _trial(
        {"training.estimator": "policy-gradient", "plan": two_at_random, "seed": 1}
    ),
    "policy-gradient, pool, no dropout": _trial(
        {
            "training.estimator": "policy-gradient",
            "training.fakes": "sweep",
            "training.kl": 0,
            "training.dropout": False,
            "training.discriminator.clip": 1000,
            "sampling.sampler": "all-at-once",
        }
    ),
    "command, quick": _command(run_command, "quick"),
    "jax policy-gradient, refill": _trial(
        JAX
        | {
            "training.estimator": "policy-gradient",
            "training.fakes": "refill",
            "training.minibatch": 2,
            "training.mlm_weight": 0.5,
        }
    ),
}
GROUPS = {"samples": SAMPLES, "fills": FILLS, "scores": SCORES, "trials": TRIALS}
