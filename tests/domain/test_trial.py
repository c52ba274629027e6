"""A trial on fakes and an in-memory store: what it does, in what order, and what it holds."""

import weakref
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from bertgan.adapters.progress import silent
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths, masked_source
from bertgan.domain.text.batching import pad
from bertgan.domain.text.splits import Split
from bertgan.domain.training.loop import Training
from bertgan.domain.training.mlm import Mlm
from bertgan.domain.trial import Lazy, Trial
from bertgan.ports.generator import Update
from bertgan.ports.metric import Scores
from tests.fakes import VOCABULARY, Unigram, Words, draws, runner
from tests.memory_store import MemoryStore
from tests.toys import CLS, SEP


class ShareOfA:
    def measure(self, samples):
        words = " ".join(samples).split()
        return Scores({"a": words.count("a") / len(words)}, errors={"a": 0.25})


def source(sampler, temperature=1, steps=5):
    """Samples of five words, in blocks of two."""
    drawer = runner(sampler, "left-to-right", draws(steps, temperature=temperature))
    return masked_source(drawer, Words(), Lengths([5]), 2, prefix="", spaced=True)


def training(generator):
    """Four steps on text that holds nothing but ``a``."""
    split, update = Split([pad([[CLS, 5, 5, SEP]])] * 2, []), Update(5.0, 1e-8, (0, 0), 0, 1)
    return Training(generator, Mlm(), None, split, 2, update, False, VOCABULARY, Stream(0))


class Process:
    """One run of a trial, with a record of its loads and writes. It may stop after some write."""

    def __init__(self, store=None, stop=None, **changes):
        self.store, self.stop = store or MemoryStore(), stop
        self.events, self.held, self.loaded = [], {}, weakref.WeakValueDictionary()
        self.store.written = self.written
        trial = Trial(
            baseline=Lazy(lambda: source(self.load("baseline", Unigram()))),
            training=Lazy(lambda: training(self.load("generator", Unigram()))),
            trained=lambda: self.load("trained", Unigram(self.store.models[0].logits)),
            source=source,
            before=True,
            temperatures=[1],
            given={"real": ["a b", "a c", "a a"]},
            metrics=Lazy(lambda: [self.load("judge", ShareOfA())]),
            count=3,
            mask="[MASK]",
            tokens="space",
            stream=Stream(0),
            store=self.store,
            progress=silent,
            warn=self.events.append,
        )
        replace(trial, **changes).run()

    def load(self, name, model):
        self.events.append(f"load {name}")
        self.loaded[name] = model
        return model

    def written(self, event):
        self.events.append(event)
        self.held[event] = set(self.loaded)
        if self.stop == (event, self.events.count(event)):
            raise KeyboardInterrupt

    def outline(self):
        """The events without repeats, and without snapshots, whose number depends on the clock."""
        return [event for event, _ in groupby(e for e in self.events if e != "snapshot")]

    def loads(self):
        return [event.removeprefix("load ") for event in self.events if event.startswith("load ")]


def test_the_stages_come_in_order_and_each_model_loads_just_before_its_work():
    assert Process().outline() == [
        *("sample real", "load judge", "score real"),
        *("load baseline", "sample baseline", "score baseline"),
        *("load generator", "sample before", "score before", "train", "save models"),
        *("load trained", "sample after", "load judge", "score after"),
    ]


def test_a_model_is_released_after_its_work_and_the_judge_during_training():
    held = Process().held
    assert held["sample baseline"] == {"judge", "baseline"}
    assert held["sample before"] == {"judge", "generator"}
    assert held["train"] == {"generator"}
    assert held["score after"] == {"judge", "trained"}


def test_stages_that_are_not_asked_for_load_and_write_nothing():
    assert Process(baseline=None, before=False, given={}).outline() == [
        *("load generator", "train", "save models"),
        *("load trained", "sample after", "load judge", "score after"),
    ]


def test_before_is_untrained_and_after_has_learnt_the_text():
    store = Process(count=200).store
    shares = {stage: evaluation.scores["a"] for stage, evaluation in store.scores.items()}
    assert shares["real"] == pytest.approx(4 / 6)
    assert shares["before"] == pytest.approx(1 / 7, abs=0.04)
    assert store.samples("after") == ["a a a a a"] * 200
    assert store.samples("before") != store.samples("baseline"), "the stages share their noise"
    assert store.errors["after"] == {"a": 0.25}
    assert [(r["step"], r["epoch"]) for r in store.log] == [(1, 1), (2, 1), (3, 2), (4, 2)]
    assert store.log[0]["mlm_loss"] == pytest.approx(np.log(7))
    assert set(store.seconds) == {"baseline", "before", "training", "after", "scoring"}


def test_further_temperatures_come_first_and_share_their_models_load_and_noise():
    process = Process(temperatures=[1, 1000], baseline=None, given={}, count=200)
    store = process.store
    assert list(store.scores) == ["before@1000", "before", "after@1000", "after"]
    assert process.loads() == ["generator", "judge", "trained", "judge"]
    # The untrained model is uniform at any temperature, so only other noise could change it.
    assert store.samples("before@1000") == store.samples("before")
    assert store.scores["after@1000"].scores["a"] == pytest.approx(1 / 7, abs=0.04)


@pytest.mark.parametrize(
    ("stop", "loads"),
    [
        (("sample real", 1), "judge baseline generator trained judge"),
        (("sample baseline", 1), "baseline judge generator trained judge"),
        (("sample baseline", 2), "judge generator trained judge"),
        (("sample before", 1), "generator judge trained judge"),
        (("score before", 1), "generator trained judge"),
        (("train", 1), "generator trained judge"),
        (("snapshot", 1), "generator trained judge"),
        (("train", 3), "generator trained judge"),
        (("save models", 1), "trained judge"),
        (("sample after", 1), "trained judge"),
        (("sample after", 2), "judge"),
        (("score after", 1), ""),
    ],
    ids=str,
)
def test_a_stopped_trial_loads_only_what_is_left_and_ends_the_same(stop, loads):
    store, whole = MemoryStore(), Process().store
    with pytest.raises(KeyboardInterrupt):
        Process(store, stop)
    kept = 4 if store.trained() else store.snapshot[0] if store.snapshot else 0
    resumed = Process(store)
    assert resumed.loads() == loads.split()
    assert resumed.events.count("train") == 4 - kept
    assert (store.texts, store.scores, store.log) == (whole.texts, whole.scores, whole.log)
    assert store.models[0].logits.tolist() == whole.models[0].logits.tolist()


def test_the_first_snapshot_follows_the_first_step():
    events = Process().events
    assert events[events.index("train") + 1] == "snapshot"


def test_sites_that_were_never_drawn_are_counted_in_the_stages_warnings():
    store = Process(source=lambda sampler, temperature: source(sampler, steps=1)).store
    [warning] = store.scores["after"].warnings
    assert warning.startswith("12 positions were never drawn")
    assert store.scores["baseline"].warnings == []
