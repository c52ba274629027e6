"""What bertgan is timed on. Each function returns the work to time, and facts about it.

``units`` is how much one call does. Frameworks are imported late, so that a process holds only
the one that it measures.
"""

import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice, pairwise
from types import SimpleNamespace

import numpy as np

from bertgan import Experiment, load
from bertgan.adapters.files.corpora import load_corpora
from bertgan.adapters.metrics.ngrams import NgramMetric
from bertgan.adapters.metrics.perplexity import Perplexity
from bertgan.adapters.progress import silent
from bertgan.bootstrap import load_backend
from bertgan.domain.augmenting.lexicon import Lexicon
from bertgan.domain.augmenting.slots import Rules
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.domain.text.batching import pad
from bertgan.domain.text.matching import Phrases
from bertgan.domain.training.fakes import mask_at_random
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.loaded import LoadedModel
from bertgan.services.own import OwnCode
from bertgan.services.trial.building import task_of
from tests.toys import save_random_bert

LENGTH, HIDDEN, LAYERS, TOKENS = 40, 768, 12, 30522
GAPPED, FILLS = "She left the [MASK] on the table and went out.", 20
SHARE, AUGMENTED = 0.15, 255


def save_models(folder):
    from transformers import BertForMaskedLM, GPT2Config, GPT2LMHeadModel

    bert = BertForMaskedLM.from_pretrained(save_random_bert(folder / "bert"))
    # ``augment`` takes only likely words, and random weights find none likely.
    bert.cls.predictions.bias.data[200:300] = 10
    bert.save_pretrained(folder / "bert")
    GPT2LMHeadModel(GPT2Config()).save_pretrained(folder / "gpt2")
    save_random_bert(folder / "six", num_hidden_layers=6)
    ends = {"bos_token_id": TOKENS - 1, "eos_token_id": TOKENS - 1}
    GPT2LMHeadModel(GPT2Config(vocab_size=TOKENS, n_layer=6, **ends)).save_pretrained(
        folder / "causal-six"
    )


def loaded(folder, backend, precision="float32"):
    return LoadedModel(Experiment(model=folder, backend=backend, precision=precision).config)


def repeats(on_gpu):
    """Of a training workload's steps. A GPU's are so short that ``Trainer``'s start would count."""
    return 20 if on_gpu else 1


def gibbs_flop():
    """The arithmetic of one step of one sample of bert-base, with the single-site savings.

    >>> round(50 * gibbs_flop() / 1e9, 1)
    337.9
    """
    width = LENGTH + 2
    per_query, keys_and_values = 10 * HIDDEN**2 + 2 * width * HIDDEN, 2 * HIDDEN**2 * width
    queries = (LAYERS - 1) * width + 1
    return 2 * (queries * per_query + LAYERS * keys_and_values + HIDDEN**2 + HIDDEN * TOKENS)


def gan_flop():
    """Ten passes' worth of the layers on 32 sentences of 20 ids, and three of the head.

    A backward pass costs two forward ones. The generator takes both once, and the discriminator
    twice, after which it judges the fakes again. Its last layer needs only keys and values, except
    at the start token.

    >>> round(gan_flop() / 1e9)
    1124
    """
    layers = 20 * LAYERS * (12 * HIDDEN**2 + 2 * 20 * HIDDEN)
    spared = 19 * (10 * HIDDEN**2 + 2 * 20 * HIDDEN)
    return 2 * 32 * (10 * layers - 7 * spared + 3 * 18 * (HIDDEN**2 + HIDDEN * TOKENS))


def perplexity_flop():
    """GPT-2 on one sample.

    >>> round(perplexity_flop() / 1e9, 1)
    9.9
    """
    return 2 * LENGTH * (LAYERS * (12 * HIDDEN**2 + LENGTH * HIDDEN) + HIDDEN * 50257)


def sampling(models, backend, sampler, precision="auto"):
    """A whole stage on a GPU. On a CPU, a few steps of one batch."""
    settings = {"model": models / "bert", "backend": backend, "sampling.sampler": sampler}
    if precision != "auto":
        settings["device"] = "cpu"
    config = Experiment.from_preset("thesis", **settings, precision=precision).config
    model = LoadedModel(config)
    job = Sampling.of(model, config.sampling)
    if not model.backend.gpu_memory:
        job = job.with_options(count=job.batches(LENGTH).size, steps=6)
    source, count = job.source(model.sampler, Lengths([LENGTH])), job.request.count

    def work():
        assert sum(map(len, source.blocks(Stream(0), range(count), "", silent))) == count

    where = {"device": model.backend.device, "precision": model.backend.precision}
    return work, {"units": count * job.request.steps, **(where if precision == "auto" else {})}


def process(models, backend, *arguments):
    """A whole command, from Python's start to its exit."""
    options = "--model", models / "bert", "--backend", backend

    def work():
        command = [sys.executable, "-m", "bertgan", *arguments, *options]
        assert subprocess.run(command, capture_output=True, check=True).stdout.strip()

    return work, {"units": 1}


def fill(models, backend, precision="float32"):
    """One gap of one text at each call, on a model that is already loaded."""
    model = load(models / "bert", backend=backend, precision=precision)
    start, _, end = GAPPED.partition("[MASK]")

    def work():
        for _ in range(FILLS):
            [one] = model.fill(GAPPED)
            [word] = one.gaps[0].split()
            assert one.text == start + word + end

    return work, {"units": FILLS}


def augment(models, backend, precision="float32"):
    """One variant of each sentence. Random weights cannot tell which synonyms fit.

    A sentence with few words that may change gets fewer new ones than in the peer's loop. It then
    counts for that much less.
    """
    model, texts = load(models / "bert", backend=backend, precision=precision), everyday(AUGMENTED)
    tokenizer, nothing = loaded(models / "bert", backend).tokenizer, Phrases([])
    rules, wanted = (
        Rules(tokenizer, Lexicon({}), ["meaning"], nothing, nothing),
        list(map(words_to_replace, texts)),
    )
    changeable = [sum(slot.rank == 0 for slot in rules.slots(text)[1]) for text in texts]
    allowed = list(map(min, wanted, changeable))

    def work():
        lists = zip(texts, model.augment(texts, share=SHARE, change="meaning", seed=0), strict=True)
        assert [sum(map(str.__ne__, a.split(), b.split())) for a, [b] in lists] == allowed

    return work, {"units": len(texts) * sum(allowed) / sum(wanted)}


def everyday(count):
    """Sentences of the words that the random model knows."""
    return list(islice(cycle(load_corpora(["starter"])["starter"].sentences), count))


def words_to_replace(text, share=SHARE):
    return max(1, round(share * len(text.split())))


def gan_step(models, backend):
    """Both updates, on 32 sentences of 20 ids."""
    # The text only sets the number of steps, which is the thesis's.
    data = {"corpora": ["starter"], "batching": "mixed"}
    config = Experiment.from_preset(
        "thesis", model=models / "bert", backend=backend, data=data
    ).config
    training = task_of(config).training(OwnCode())
    words = np.random.default_rng(0).integers(1000, TOKENS, (32, 18))
    real = pad([[training.vocabulary.start, *row, training.vocabulary.end] for row in words])

    losses, steps = [], repeats(load_backend(config).gpu_memory)

    def work():
        losses.extend(training.step(real, 1)["discriminator_loss"] for _ in range(steps))
        # A new discriminator is at chance, which costs log 2 on each of its two batches.
        assert abs(losses[0] - 2 * np.log(2)) < 0.3

    return work, {"units": steps}


def masked_batches():
    """Batches of 32 sentences of like lengths, each with the masks that ``mlm`` draws for it."""
    rng = np.random.default_rng(0)
    rows = [[101, *rng.integers(1000, TOKENS, len(text.split())), 102] for text in everyday(64)]
    rows.sort(key=len)
    for number in 1, 2:
        real = pad(rows[32 * (number - 1) : 32 * number])
        yield real, mask_at_random(real, 103, Stream(0).split(f"masks/{number}"))


def mlm_step(models, backend):
    """In float32, as the ``Trainer`` is."""
    settings = {"data.corpora": ["starter"], "training.patience": 0, "training.order": "masked"}
    config = Experiment(
        model=models / "bert", backend=backend, precision="float32", **settings
    ).config
    training = replace(task_of(config).training(OwnCode()), stream=Stream(0))
    batches = [(real, number) for number, (real, _) in enumerate(masked_batches(), 1)]
    batches *= repeats(load_backend(config).gpu_memory)

    def work():
        for real, number in batches:
            assert 0 < training.step(real, number)["mlm_loss"] < 2 * np.log(TOKENS)

    return work, {"units": len(batches)}


def perplexity(models, backend):
    device = load_backend(Experiment(backend=backend).config)
    numbers = SimpleNamespace(encode=lambda texts: [list(map(int, t.split())) for t in texts])
    metric = Perplexity(device.causal(models / "gpt2"), numbers, 50256, 1024, "random", silent)
    samples = sentences(1000 if device.gpu_memory else 48, LENGTH, seed=0)

    def work():
        # Random weights guess about evenly among GPT-2's tokens.
        assert 0.5 < metric.measure(samples).values["perplexity"] / 50257 < 2

    return work, {"units": len(samples)}


def ngrams(count):
    """Every n-gram score, with the counting of the references."""
    samples, corpora = sentences(count, LENGTH, seed=0), references()
    bigrams = Counter(pair for text in samples for pair in pairwise(text.split()))
    unique = 100 * [*bigrams.values()].count(1) / bigrams.total()
    del bigrams

    def work():
        assert np.isclose(NgramMetric(corpora).measure(samples).values["unique2/self"], unique)

    return work, {"units": count}


def references():
    """Two corpora of the thesis's sizes."""
    return {"long": sentences(5000, 24, seed=1), "short": sentences(5000, 13, seed=2)}


def sentences(count, length, seed):
    """Words drawn by Zipf's law."""
    words = np.random.default_rng(seed).zipf(1.2, (count, length)) % 30_000
    return [" ".join(map(str, row)) for row in words]
