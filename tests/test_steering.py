"""Guides, discriminators and words to include or exclude, through the public interface."""

import re

import numpy as np
import pytest
import torch
from transformers import pipeline

from bertgan import BertganError, Experiment, fill, generate, load, score_each
from bertgan.backends.torch.sampler import TorchSampler
from tests import toys


@pytest.fixture(scope="module")
def model(toy_bert):
    return load(toy_bert)


@pytest.fixture(scope="module")
def trained(toy_settings, tmp_path_factory):
    return Experiment(**toy_settings).run(tmp_path_factory.mktemp("run"), progress=False).folder


def has(word, text):
    return bool(re.search(rf"(?<!\w){word}(?!\w)", text))


@pytest.mark.parametrize("label", ["LABEL_0", "label_1"])
@pytest.mark.parametrize("sampler", ["sweep", "ancestral"])
def test_a_guide_wins_its_label(model, toy_classifier, label, sampler):
    judge = pipeline("text-classification", str(toy_classifier), device="cpu")

    def share(**guide):
        texts = model.generate(40, length=4, sampler=sampler, temperature=3, seed=0, **guide)
        return np.mean([each["label"] == label.upper() for each in judge(texts)])

    assert share(guide=f"{toy_classifier}:{label}", strength=30) >= max(0.9, share() + 0.05)


def test_a_function_sees_whole_texts_as_the_user_will(model):
    seen = []

    def likes_g(texts):
        seen.extend(texts)
        return [20 * text.count("g") for text in texts]

    fills = model.fill(["A  [MASK] B"] * 10, guide=likes_g, candidates=40, temperature=9, seed=0)
    assert {each.text for each in fills} == {"A  g B"}
    assert all(re.fullmatch("A  . B", text) for text in seen)
    chain = {"prefix": "C", "length": 3, "guide": likes_g, "temperature": 9, "seed": 0}
    assert model.generate(3, steps=200, candidates=1, **chain) == ["C g g g"] * 3
    seen.clear()
    assert set(model.generate(3, **chain)) <= set(seen)
    assert all(re.fullmatch("C . . .", text) for text in seen)


def test_a_discriminator_selects_what_it_takes_for_real(model, trained, bertgan, toy_bert):
    def realness(texts):
        return np.mean([x["probability_real"] for x in score_each(texts, discriminator=trained)])

    options = {"length": 4, "steps": 10, "temperature": 3, "seed": 9}
    chosen = model.generate(30, discriminator=trained / "discriminator", **options)
    assert realness(chosen) > realness(model.generate(30, **options))
    flags = [f"--{key}={value}" for key, value in options.items()]
    flags += ["--discriminator", trained, "--model", toy_bert]
    assert bertgan("generate", "-n", 30, *flags).out.splitlines() == chosen


@pytest.mark.parametrize("sampler", ["sweep", "ancestral", "confidence"])
def test_every_sample_has_and_lacks_its_words(toy_encoder, sampler):
    wishes = {"include": ["b", "g f", "c"], "exclude": ["D", "a a", "aa", "e b"]}
    texts = generate(30, model=toy_encoder, length=(2, 9), sampler=sampler, temperature=3, **wishes)
    for text in texts:
        assert all(has(word, text) for word in wishes["include"]), text
        assert not any(has(word.lower(), text) for word in wishes["exclude"]), text
    assert len({text.split().index("g") for text in texts if "g" in text.split()}) > 2
    assert len({text.find("g f") < text.find("c") for text in texts}) == 2


def test_words_go_into_the_gaps_of_a_fill_and_leave_its_text_alone(toy_encoder):
    wishes = {"include": ["b", "g f"], "exclude": "d", "temperature": 3}
    *fills, plain, _, _, _ = fill(["d [MASK:1-3] d [MASK].", "d d"], 4, model=toy_encoder, **wishes)
    assert plain.text == "d d"
    for each in fills:
        assert each.text == "d {} d {}.".format(*each.gaps)
        assert [has(word, " ".join(each.gaps)) for word in ("b", "g f", "d")] == [True, True, False]


def test_a_word_goes_where_the_model_likes_it(model, toy_bert):
    stock = pipeline("fill-mask", str(toy_bert), device="cpu")
    chances = np.array([each[0]["score"] for each in stock("[MASK] " * 3, targets=["e"])])
    texts = model.generate(600, length=3, include="e", exclude=list("bcdfg"), steps=5, seed=0)
    alone = np.array([[word == "e" for word in text.split()] for text in texts])
    assert alone.any(1).all()
    # The other sites may draw the word too, so each place has it at least that often.
    assert (alone.mean(0) > chances / chances.sum() - 0.06).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("generate --guide CLASSIFIER:happy", "no label 'happy'. Its labels are LABEL_0, LABEL_1"),
        ("generate --guide CLASSIFIER", "needs a label after a colon"),
        ("generate --discriminator CLASSIFIER", "a discriminator has only one"),
        ("generate --candidates 4", "Give a guide or a discriminator"),
        ("generate --guide CLASSIFIER:LABEL_0 --candidates 0", "greater than or equal to 1"),
        ("generate --guide CLASSIFIER:LABEL_0 --strength nan", "a finite number"),
        ("generate --length 1 --include a --include b", "take 2 tokens"),
        ("generate --include a --exclude A", "both included and excluded"),
        ("generate --include zebra", "no tokens for 'zebra'"),
        ("generate --include=", "is empty"),
        ("generate --length 3 " + " ".join(f"--exclude {w}" for w in toys.WORDS), "Exclude fewer"),
        ("fill [MASK] --include a --include b", "do not fit in the gaps of text 1"),
    ],
)
def test_an_impossible_demand_is_refused(bertgan, toy_bert, toy_classifier, arguments, message):
    words = [each.replace("CLASSIFIER", str(toy_classifier)) for each in arguments.split()]
    length = ["--length", 4] if words[0] == "generate" and "--length" not in words else []
    done = bertgan(*words, *length, "--model", toy_bert)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    "guide",
    [
        lambda texts: 1.0,
        lambda texts: [np.nan] * len(texts),
        str,
        lambda texts: dict.fromkeys(range(len(texts)), 1.0),
        lambda texts: set(range(len(texts))),
        lambda texts: ["1"] * len(texts),
        lambda texts: np.zeros((len(texts), 2)),
    ],
)
def test_a_function_that_gives_no_number_for_each_text_is_refused(model, guide):
    with pytest.raises(BertganError, match="a number for each"):
        model.generate(2, length=3, guide=guide)


@pytest.mark.parametrize("way", [{"candidates": 1}, {"candidates": 2}, {"sampler": "ancestral"}])
def test_a_text_that_the_guide_rules_out_is_never_returned(model, way):
    def needs_g(texts):
        return [0 if "g" in text else -np.inf for text in texts]

    options = {"length": 4, "steps": 6, "temperature": 9, "seed": 0} | way
    assert all("g" in text for text in model.generate(30, guide=needs_g, **options))
    with pytest.raises(BertganError, match="-inf to every candidate"):
        model.generate(2, guide=needs_g, exclude="g", **options)


def test_one_candidate_is_refused_where_it_could_not_steer(model, trained):
    guide = {"guide": lambda texts: [0] * len(texts), "candidates": 1}
    for sampler in "ancestral", "short-sweep", "lanes", "confidence":
        with pytest.raises(BertganError, match="With one candidate"):
            model.generate(length=4, sampler=sampler, **guide)
    with pytest.raises(BertganError, match="With one candidate"):
        model.fill("a [MASK]", **guide)
    with pytest.raises(BertganError, match="With one candidate"):
        model.generate(length=4, discriminator=trained, candidates=1)
    for sampler in "sweep", "gibbs":  # no text is whole before its last step
        with pytest.raises(BertganError, match="too few"):
            model.generate(length=6, steps=5, sampler=sampler, prose=False, **guide)


@pytest.mark.parametrize("sampler", ["sweep", "ancestral"])
def test_many_candidates_go_through_the_model_a_batch_at_a_time(model, monkeypatch, sampler):
    sizes, run = [], TorchSampler.run

    def counting(self, plan, chains, *steps):
        sizes.append(len(chains.ids))
        return run(self, plan, chains, *steps)

    def texts(**batch):
        options = {"length": 3, "steps": 3, "candidates": 1000, "sampler": sampler, "seed": 0}
        return model.generate(1, guide=lambda texts: list(map(hash_of, texts)), **options | batch)

    def hash_of(text):
        return sum(map(ord, text)) % 3

    monkeypatch.setattr(TorchSampler, "run", counting)
    automatic = texts()
    assert max(sizes) == (1000 if torch.cuda.is_available() else 32)
    assert texts(batch_size=1000) == automatic


def test_too_many_candidates_for_memory_are_refused_by_name(model):
    with pytest.raises(BertganError, match="fewer candidates"):
        model.generate(1, length=4, steps=50_000, candidates=1000, guide=np.char.str_len)
