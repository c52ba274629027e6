"""Whole epochs, warm-up, early stopping, a test set, and going on from a finished run."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from bertgan import BertganError, Experiment, write_report
from tests import toys
from tests.report.test_report import charts
from tests.runs.stopping import assert_refused, outcome, stop

pytestmark = pytest.mark.slow

BRIEF = {"baseline.model": "none", "scoring.judge": "none", "data.batching": "mixed"}


@pytest.fixture
def trial(toy_settings):
    return lambda **changes: Experiment(**toy_settings | BRIEF | changes)


def whole_corpus(**training):
    settings = {"estimator": "mlm", "batches": "all"} | training
    return {f"training.{key}": value for key, value in settings.items()}


def weights(run, model="generator"):
    arrays = load_file(run / model / "model.safetensors")
    return np.concatenate([arrays[name].ravel() for name in sorted(arrays)])


class Watching:
    """The masked-LM objective, which notes its batches and can be made to unlearn."""

    def __init__(self, good_steps=10**9):
        self.rows, self.good_steps = [], good_steps

    def step(self, generator, real, step):
        self.rows += [tuple(row[:n]) for row, n in zip(real.ids, real.lengths, strict=True)]
        sites = np.ones((len(real.ids), 1), int)
        masked = type(real)(np.where(real.ids > toys.MASK, toys.MASK, real.ids), real.lengths)
        found = generator.propose(masked, sites, 0, include=real.ids[:, 1:2, None])
        slope = -1 if step.number <= self.good_steps else 1
        return {}, [(found.handle, np.full(found.log_probs.shape, slope))]


def test_the_command_says_how_long_it_expects_to_take(bertgan, config):
    done = bertgan("run", config, "--set", "training.patience=5")
    assert "Training (up to 6 steps) should take about" in done.err


def test_whole_epochs_resume_exactly(trial, tmp_path):
    experiment = trial(**whole_corpus(warmup=0.3, patience=1, epochs=3))
    expected = experiment.run(tmp_path / "whole", progress=False)
    run = stop(experiment, tmp_path / "run", "training", 0.5)
    assert outcome(experiment.run(run, progress=False)) == outcome(expected)
    log = run / "training.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    assert_refused(experiment, run, "cut short")


def test_warm_up_shortens_the_first_step(trial, tmp_path, monkeypatch):
    from bertgan.backends.torch.generator import TorchGenerator

    rates, step = [], TorchGenerator.learn
    monkeypatch.setattr(
        TorchGenerator, "learn", lambda self, g, u: rates.append(u.rate) or step(self, g, u)
    )
    trial(**{"training.warmup": 0.5}).run(tmp_path, progress=False)
    assert rates == pytest.approx(0.01 * np.array([1 / 4, 2 / 4, 3 / 4, 1, 2 / 3, 1 / 3]))


def test_early_stopping_keeps_the_best_epochs_weights(trial, tmp_path):
    settings = whole_corpus(batches=8, epochs=20, patience=2) | {"validation.batches": 3}
    result = trial(objective=Watching(good_steps=16), **settings).run(
        tmp_path / "run", progress=False
    )
    bounds = [r["validation"]["perplexity_bound"] for r in result.training if "validation" in r]
    best = result.training[-1]["validation"]["best_epoch"]
    assert (best, len(bounds)) == (np.argmin(bounds) + 1, best + 2)
    assert len(bounds) < 20
    again = {"training.start_from": tmp_path / "run", "training.epochs": 1}
    later = trial(**settings | again).run(tmp_path / "later", progress=False)
    assert later.training[0]["validation_before"]["perplexity_bound"] == pytest.approx(min(bounds))


def test_a_study_whose_trials_stop_at_different_epochs_has_a_report(trial, tmp_path):
    lengths = set()
    for seed, steps in (1, 0), (2, 24):
        settings = whole_corpus(batches=3, epochs=9, patience=1) | {"seed": seed}
        settings |= {"training.generator.rate": 1e-3, "validation.batches": 3}
        result = trial(objective=Watching(steps), **settings).run(
            tmp_path / f"seed-{seed}", progress=False
        )
        lengths.add(len(result.training))
    assert len(lengths) == 2
    page = write_report(tmp_path)
    assert "2 trials, with seeds" in page.read_text()
    assert "generator_gradient_norm" in charts(page)[1]


def test_a_test_set_is_scored_against_and_never_trained_on(trial, toy_settings, tmp_path, caplog):
    corpus = Path(toy_settings["data"]["corpora"][0].partition("=")[2]).read_text().splitlines()
    (file := tmp_path / "final.txt").write_text("\n".join(corpus[:10]).upper())
    watching, settings = Watching(), whole_corpus() | {"data.test": file}
    result = trial(objective=watching, **settings).run(tmp_path / "run", progress=False)
    trained_on = {" ".join(toys.BERT_TOKENS[token] for token in row[1:-1]) for row in watching.rows}
    assert trained_on
    assert trained_on <= set(corpus) - set(corpus[:10])
    assert f"{sum(text in corpus[:10] for text in corpus)} of the corpus's 60" in caplog.text
    for stage in "before", "after":
        assert result.stages[stage].scores["perplexity_bound/test"] > 1
        assert {"bleu/test", "bleu/toy"} <= result.stages[stage].scores.keys()

    moved = trial(
        objective=watching, **settings | {"data.test": shutil.move(file, tmp_path / "b.txt")}
    )
    assert outcome(moved.run(tmp_path / "run")) == outcome(result)
    (tmp_path / "b.txt").write_text("a b")
    assert_refused(moved, tmp_path / "run", "data.test")


def test_a_test_set_that_is_the_corpus_or_has_its_name_is_refused(trial, toy_settings):
    file = toy_settings["data"]["corpora"][0].partition("=")[2]
    with pytest.raises(BertganError, match="Every sentence of the corpus toy is in the test set"):
        trial(**{"data.test": file}).check()
    with pytest.raises(BertganError, match="so is a corpus"):
        trial(**{"data.test": "starter", "data.corpora": [f"test={file}"]}).check()


def test_going_on_takes_new_sentences_through_a_chain_of_runs(trial, tmp_path):
    distinct = list(dict.fromkeys(toys.sentences(200)))[:60]
    seen, start = [], ""
    for seed in 1, 2, 3:
        settings = {"training.start_from": start, "data.texts": distinct, "seed": seed}
        trial(objective=(watching := Watching()), **settings).run(
            start := tmp_path / str(seed), progress=False
        )
        seen += set(watching.rows)
    assert len(set(seen)) == len(seen) == 36


def test_going_on_keeps_both_models(bertgan, config):
    assert bertgan("run", config, "--out", "first").status == 0
    still = [f"--set=training.{model}.rate=0" for model in ("generator", "discriminator")]
    assert bertgan("run", config, "--from", "first", *still).status == 0
    first, second = Path("first"), Path("first-continued")
    for model in "generator", "discriminator":
        assert (weights(first, model) == weights(second, model)).all()
    assert json.loads((second / "manifest.json").read_text())["start"]["steps"] == 6

    shutil.rmtree(first / "generator")
    for arguments, message in [
        (["--from", "first"], "no trained generator"),
        (["--from", "nowhere"], "no run to start from"),
        (["--from", "first", "--model", "other"], "not both"),
    ]:
        refused = bertgan("run", config, "--out", "third", *arguments)
        assert refused.status == 2
        assert message in refused.err


def test_treebank_tokens_and_several_orders_reach_the_report(trial, tmp_path):
    settings = {"scoring.tokens": "treebank", "scoring.bleu_order": [2, 3]}
    trial(**settings, **{"sampling.temperatures": [0.5]}).run(tmp_path, progress=False)
    write_report(tmp_path)
    for table in "texygen", "temperatures":
        assert "self_bleu_texygen3" in (tmp_path / f"tables/{table}.csv").read_text()
    assert not (tmp_path / "tables/own.csv").exists()


def test_the_bound_is_float32_whatever_the_samples_precision(toy_settings, tmp_path):
    def bounds(precision):
        changes = {"precision": precision, "data.references": 2, "scoring.judge": "none"}
        result = Experiment(**toy_settings | changes).run(tmp_path / precision, progress=False)
        scores = (result.stages[stage].scores for stage in ("before", "after"))
        return [value for each in scores for key, value in each.items() if "bound" in key]

    before, after = exact = bounds("float32")
    assert before != after
    assert bounds("bfloat16") == pytest.approx(exact, rel=1e-6)
