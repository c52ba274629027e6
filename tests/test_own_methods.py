"""A user's own sampler and objective."""

import base64
import logging
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

import bertgan
from bertgan import BertganError, Experiment, Study
from tests import toys

pytestmark = pytest.mark.slow

BACKENDS = ["torch", pytest.param("jax", marks=pytest.mark.slow)]
C = toys.BERT_TOKENS.index("c")


class AllButTheFirst:
    """Draws the other sites in one step, and records the lengths of the rows that it saw."""

    def __init__(self):
        self.seen = []

    def step(self, state, models):
        self.seen += state.free.sum(1).tolist()
        return models.redraw(state, np.arange(state.ids.shape[1]) > 1).finish()


class MoreC:
    """The loss is −log p(c) at the first word of the sentence "[MASK] b"."""

    def step(self, generator, real, step):
        words = step.vocabulary
        ids = np.array([[words.start, words.mask, toys.BERT_TOKENS.index("b"), words.end]])
        batch = replace(real, ids=ids, lengths=np.array([4]))
        proposal = generator.propose(batch, np.array([[1]]), 0, include=np.array([[[C]]]))
        return {"surprise": -proposal.log_probs.sum()}, [(proposal.handle, [[[-1]]])]


@pytest.fixture
def settings(toy_settings):
    return toy_settings | {"baseline": {"model": "none"}, "scoring": {"judge": "none"}}


@pytest.fixture(scope="module")
def model(toy_bert):
    return bertgan.load(toy_bert, device="cpu")


def likeliest(folder, ids, site):
    logits = transformers.BertForMaskedLM.from_pretrained(folder)(torch.tensor([ids])).logits
    return 5 + int(logits[0, site, 5:].argmax())


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_sampler_draws_the_sites_that_it_chooses_in_its_order(toy_bert, backend):
    class Backwards:
        def step(self, state, models):
            return models.redraw(state, np.arange(state.ids.shape[1]) == 4 - state.step)

    ids = [toys.CLS, *[toys.MASK] * 4, toys.SEP]
    for site in 4, 3, 2, 1:
        ids[site] = likeliest(toy_bert, ids, site)
    options = {"length": 4, "steps": 4, "top_k": 1, "backend": backend, "device": "cpu"}
    found = bertgan.generate(1, model=toy_bert, sampler=Backwards(), **options)
    assert found == [" ".join(toys.BERT_TOKENS[token] for token in ids[1:-1])]


def test_a_sampler_cannot_change_the_prefix_and_does_not_depend_on_the_batch(model):
    class Coins:
        def step(self, state, models):
            return models.redraw(state, (state.random() < 0.5) | (state.step == 0))

    options = {"length": (2, 6), "prefix": "g g", "steps": 4, "seed": 2, "sampler": Coins()}
    together = model.generate(6, **options)
    assert all(text.startswith("g g ") and "[MASK]" not in text for text in together)
    assert model.generate(6, batch_size=1, **options) == together


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, models: None, r"Mine\.step must return the next state"),
        (lambda state, models: state, r"Mine\.step must return the next state"),
        (lambda state, models: models.redraw(state, state.free.astype(int)), "needs booleans"),
        (lambda state, models: models.redraw(state, state.free[:, 1:]), r"which is \(2, 5\)"),
    ],
)
def test_a_samplers_mistakes_are_named(model, step, message):
    with pytest.raises(BertganError, match=message):
        model.generate(2, length=3, sampler=type("Mine", (), {"step": staticmethod(step)})())


def test_a_sampler_serves_a_trials_stages_and_its_validation(settings, tmp_path):
    sampler = AllButTheFirst()
    result = Experiment(**settings, sampler=sampler).run(tmp_path, progress=False)
    for stage in "before", "after":
        assert all(re.fullmatch(r"\[MASK\]( [a-g]){3}", text) for text in result.samples[stage])
    # Two stages of 7 samples, and 2 for the validation of each of two epochs.
    assert len(sampler.seen) == 2 * 7 + 2 * 2
    with pytest.raises(BertganError, match="need your own AllButTheFirst"):
        Experiment.from_file(tmp_path / "config.toml").check()


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_objective_moves_the_weights_as_autograd_and_adam_would(
    settings, toy_bert, backend, tmp_path
):
    one_step = {"training.epochs": 1, "training.batches": 1, "training.generator.epsilon": 1e-12}
    experiment = Experiment(**settings, **one_step, backend=backend, objective=MoreC())
    result = experiment.run(tmp_path, progress=False)

    start = transformers.BertForMaskedLM.from_pretrained(toy_bert)
    ids = torch.tensor([[toys.CLS, toys.MASK, toys.BERT_TOKENS.index("b"), toys.SEP]])
    loss = -start(ids).logits[0, 1].log_softmax(0)[C]
    loss.backward()
    norm = torch.cat([weight.grad.flatten() for weight in start.parameters()]).norm()
    [record] = result.training
    assert record["surprise"] == pytest.approx(loss.item(), rel=1e-4)
    assert record["generator_gradient_norm"] == pytest.approx(norm.item(), rel=1e-3)
    # Adam's first step is the rate, against the gradient's sign: up for c, and down for the rest.
    trained = transformers.BertForMaskedLM.from_pretrained(tmp_path / "generator")
    change = (trained.cls.predictions.bias - start.cls.predictions.bias).tolist()
    assert change == pytest.approx([0.01 if n == C else -0.01 for n in range(12)], rel=1e-2)
    assert not (tmp_path / "discriminator").exists()


class Learning:
    """The loss of ``MoreC``, by ``generator.learn``."""

    def __init__(self, tokens=((0, C, 0, 0),), weights=((0, 1, 0, 0),)):
        self.wanted = tokens, weights

    def step(self, generator, real, step):
        ids = np.array([[toys.CLS, toys.MASK, toys.BERT_TOKENS.index("b"), toys.SEP]])
        batch = replace(real, ids=ids, lengths=np.array([4]))
        return {"surprise": generator.learn(batch, *self.wanted)}, []


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_objective_that_calls_learn_trains_as_one_that_returns_gradients(
    settings, backend, tmp_path
):
    def surprises(objective):
        experiment = Experiment(**settings, backend=backend, objective=objective)
        result = experiment.run(tmp_path / type(objective).__name__, progress=False)
        return [record["surprise"] for record in result.training]

    found = surprises(Learning())
    assert found == pytest.approx(surprises(MoreC()), rel=1e-3)
    assert found[-1] < found[0]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"tokens": [C]}, r"batch\.ids, which is \(1, 4\)"),
        ({"tokens": [[0, 12, 0, 0]]}, "ids from 0 to 11"),
        ({"weights": [[0, np.nan, 0, 0]]}, "finite weights"),
    ],
)
def test_mistakes_in_calling_learn_are_named(settings, wanted, message, tmp_path):
    experiment = Experiment(**settings, **{"sampling.before": False}, objective=Learning(**wanted))
    with pytest.raises(BertganError, match=message):
        experiment.run(tmp_path, progress=False)


def test_the_report_charts_an_objectives_own_figures(settings, tmp_path):
    class Sparing(MoreC):
        def step(self, generator, real, step):
            figures, gradients = super().step(generator, real, step)
            return figures | ({"<$ & cost>": 1} if step.number % 2 == 0 else {}), gradients

    result = Experiment(**settings, objective=Sparing()).run(tmp_path, progress=False)
    assert [record.get("<$ & cost>") for record in result.training] == [None, 1] * 3
    page = bertgan.write_report(tmp_path).read_text("utf-8")
    charts = "".join(base64.b64decode(c).decode() for c in re.findall(r'base64,([^"]+)', page))
    assert ">surprise<" in charts
    assert ">&lt;$ &amp; cost&gt;<" in charts
    assert "Longwill" not in charts
    assert "Discriminator" not in charts


class Counting(MoreC):
    def __init__(self, stop_at=None):
        self.total, self.stop_at, self.steps = 0.0, stop_at, []

    def step(self, generator, real, step):
        if step.number == self.stop_at:
            raise KeyboardInterrupt
        self.steps.append(step.number)
        self.total += step.rng().random()
        figures, gradients = super().step(generator, real, step)
        return figures | {"total": self.total}, gradients

    def state(self):
        return {"total": np.array(self.total)}

    def restore(self, state):
        self.total = float(state["total"])


def test_an_objectives_state_is_restored_when_a_run_goes_on(settings, tmp_path):
    def run(folder, objective):
        return Experiment(**settings, objective=objective).run(tmp_path / folder, progress=False)

    with pytest.raises(KeyboardInterrupt):
        run("stopped", Counting(stop_at=2))
    again = Counting()
    assert run("stopped", again).training == run("whole", Counting()).training
    assert again.steps == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda handle: 1.5, "must return a dict of figures"),
        (lambda handle: ({}, []), "must return a dict of figures"),
        (lambda handle: ({}, [(handle, [[[1]]]), 3]), "must return a dict of figures"),
        (lambda handle: ({"step": 1}, [(handle, [[[1]]])]), "'step', which the log already has"),
        (lambda handle: ({"x": [1, 2]}, [(handle, [[[1]]])]), "each figure one number"),
        (lambda handle: ({}, [(handle, [1])]), r"which is \(1, 1, 1\)"),
        (lambda handle: ({}, [(handle, [[[np.nan]]])]), "NaN or infinity"),
        (lambda handle: ({}, [("other", [[[1]]])]), r"proposal\.handle"),
    ],
)
def test_an_objectives_mistakes_are_named(settings, spoil, message, tmp_path):
    class Mine(MoreC):
        def step(self, generator, real, step):
            return spoil(super().step(generator, real, step)[1][0][0])

    experiment = Experiment(**settings, **{"sampling.before": False}, objective=Mine())
    with pytest.raises(BertganError, match=rf"Mine\.step .*{message}"):
        experiment.run(tmp_path, progress=False)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"sampler": AllButTheFirst}, "not a sampler"),
        ({"sampler": "sweep"}, r"sampling\.sampler"),
        ({"objective": "mlm"}, r"training\.estimator"),
        ({"objective": lambda generator, real, step: None}, "not an objective"),
        ({"objective": type("Half", (MoreC,), {"state": dict})()}, "only one of state"),
        ({"sampler": AllButTheFirst(), "plan": lambda *_: []}, "not both"),
    ],
)
def test_the_wrong_kind_of_object_is_refused_at_once(own, message):
    with pytest.raises(BertganError, match=message):
        Experiment(**own)


def test_a_study_sends_both_to_its_processes_and_warns_once(
    settings, tmp_path, caplog, capfd, monkeypatch
):
    class Local(MoreC):
        """Cannot be imported, as a notebook's class cannot."""

    # A command run earlier in this process leaves a handler, which would show the warning again.
    monkeypatch.setattr(logging.getLogger("bertgan"), "handlers", [])
    experiment = Experiment(
        **settings, **{"training.kl": 1}, sampler=AllButTheFirst(), objective=Local()
    )
    result = Study(experiment, [1, 2]).run(tmp_path, progress=False)
    assert list(result.trials) == [1, 2]
    for trial in result.trials.values():
        assert all(text.startswith("[MASK]") for text in trial.samples["after"])
        assert trial.training[-1]["surprise"] < trial.training[0]["surprise"]
    assert (caplog.text + capfd.readouterr().err).count("training.kl has no effect") == 1
