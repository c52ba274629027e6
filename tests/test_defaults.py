"""What happens with no options."""

import json
import re
import tomllib
from itertools import chain
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import bertgan
from bertgan import Experiment
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.domain.text.batching import rows_of
from bertgan.services.trial.building import task_of
from tests import stock, toys

THESIS_CHOICES = {
    "training.generator.epsilon": (1e-3, 1e-8),
    "training.early_epsilon": (True, False),
    "training.clipping": ("twice", "once"),
    "training.fakes": ("masks", "refill"),
}
TEXTS = list(dict.fromkeys(toys.sentences(200)))[:70]


class Nothing:
    def step(self, generator, real, step):
        raise NotImplementedError


def choices(experiment):
    return tuple(attrgetter(key)(experiment.config) for key in THESIS_CHOICES)


@pytest.fixture
def small(toy_bert):
    """Only where the work is done, and how much of it."""
    brief = {"scoring.judge": "none", "sampling.count": 8, "training.epochs": 2}
    return {"model": str(toy_bert), "device": "cpu", "data.texts": TEXTS} | brief


@pytest.mark.parametrize("preset", ["finetune", "quick", "thesis"])
@pytest.mark.parametrize(
    "estimator", ["thesis", "blind", "mlm", "straight-through", "policy-gradient"]
)
def test_the_thesiss_choices_go_with_its_two_estimators(preset, estimator):
    theirs, usual = zip(*THESIS_CHOICES.values(), strict=True)
    training = {"estimator": estimator}
    wanted = theirs if estimator in ("thesis", "blind") else usual
    assert choices(Experiment.from_preset(preset, training=training)) == wanted
    assert choices(Experiment.from_preset(preset, training=training, objective=Nothing())) == usual


def test_a_stored_value_follows_a_new_estimator_unless_the_user_chose_it(small, tmp_path):
    chosen = {"training.estimator": "thesis", "training.top_k": 7, "training.epochs": 0}
    Experiment(**small | chosen).run(tmp_path, progress=False)
    again = Experiment.from_file(
        tmp_path / "config.toml", training={"estimator": "policy-gradient"}
    )
    assert choices(again) == tuple(usual for _, usual in THESIS_CHOICES.values())
    assert again.config.training.top_k == 7


def test_every_token_of_every_text_is_trained_on_or_held_out(small):
    long = " ".join(["a b c d e f g"] * 9)
    texts = [*TEXTS, long, "g", "g g g \N{GRINNING FACE} f"]
    text = task_of(Experiment(**small | {"data.texts": texts}).config).text
    held = [*rows_of(text.split.validation), *text.held_out_rows["texts"]]
    trained = rows_of(text.split.training)
    words = [toys.BERT_TOKENS[token] for row in trained + held for token in row[1:-1]]
    assert sorted(words) == sorted(re.findall("[a-g]", " ".join(texts)))
    assert (
        max(map(len, trained + held))
        <= json.loads(Path(small["model"], "config.json").read_text())["max_position_embeddings"]
        < len(long.split())
    )
    assert len(text.data.real) + len(text.data.references["texts"]) <= len(texts) // 4


def test_copying_the_training_text_does_not_win(small, tmp_path):
    experiment = Experiment(**small)
    text, result = task_of(experiment.config).text, experiment.run(tmp_path, progress=False)
    trained_on, [references] = set(text.training_text()), text.references().values()
    assert trained_on.isdisjoint([*references, *result.samples["real"]])
    assert set(references).isdisjoint(result.samples["real"])
    after = result.stages["after"]
    assert f"refs:{len(references)}|" in after.signatures["bleu/texts"]
    assert "copied8" in after.scores
    assert result.stages["real"].count == after.count


def held_and_trained(experiment):
    text = task_of(experiment.config).text
    held = [*rows_of(text.split.validation), *chain(*text.held_out_rows.values())]
    return set(map(tuple, held)), set(map(tuple, rows_of(text.split.training)))


def test_a_text_that_the_model_cannot_tell_from_a_held_out_one_is_not_trained_on(small):
    twins = [*TEXTS, *(f"{text} \N{GRINNING FACE}" for text in TEXTS)]
    held, trained = held_and_trained(
        Experiment(**small | {"data.texts": twins, "training.order": "masked"})
    )
    assert held and trained
    assert held.isdisjoint(trained)


@pytest.mark.parametrize(
    "edited", [TEXTS[1:], ["g g g g g g g", *TEXTS[::-1]]], ids=["less", "more"]
)
def test_going_on_with_an_edited_corpus_holds_out_nothing_that_was_trained_on(
    small, edited, tmp_path
):
    (first := Experiment(**small)).run(tmp_path / "first", progress=False)
    (file := tmp_path / "edited.txt").write_text("\n".join(edited))
    second = Experiment(training={"start_from": tmp_path / "first"}, data={"corpora": [file]})
    (held, trained), (_, before) = held_and_trained(second), held_and_trained(first)
    assert len(held) > 10
    assert held.isdisjoint(trained | before)
    assert list(second.run(tmp_path / "second", progress=False).rows) == ["edited"]
    assert held_and_trained(Experiment(training={"start_from": tmp_path / "second"}))[0] == held


def test_a_small_corpus_beside_a_large_one_changes_nothing_for_it(toy_bert, tmp_path):
    for name, texts in ("large", TEXTS), ("small", ["g g g g g g g"]):
        (tmp_path / f"{name}.txt").write_text("\n".join(texts))
    alone, both = (
        task_of(Experiment(model=toy_bert, data={"corpora": files}).config)
        for files in ([tmp_path / "large.txt"], sorted(tmp_path.glob("*.txt")))
    )
    assert both.text.references() == alone.text.references()
    assert both.config.training == alone.config.training


def test_too_few_real_sentences_get_no_score_that_moves_with_their_number(small, tmp_path):
    real = Experiment(**small | {"sampling.count": 30}).run(tmp_path, progress=False).stages["real"]
    assert (real.count, list(real.scores)) == (10, ["bleu/texts", "bleu_texygen/texts", "copied8"])


def test_training_that_only_harms_leaves_the_starting_model(small, tmp_path):
    harmful = {"training.generator.rate": 5.0, "training.epochs": 9}
    result = Experiment(**small | harmful).run(tmp_path, progress=False)
    assert [r["validation"]["best_epoch"] for r in result.training if "validation" in r] == [0, 0]
    start, kept = (
        load_file(Path(f, "model.safetensors")) for f in (small["model"], tmp_path / "generator")
    )
    assert all(np.array_equal(start[name], kept[name]) for name in kept)
    assert "the model is kept as it began" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("preset", [[], ["finetune"]])
def test_going_on_keeps_the_runs_corpus_and_settings_but_those_named(
    small, request, preset, tmp_path
):
    first, second = tmp_path / "first", tmp_path / "first-continued"
    Experiment.from_preset("finetune", **small, seed=4).run(first, progress=False)
    command = "run", *preset, "--from", first, "--set", "training.epochs=1"
    assert request.getfixturevalue("bertgan")(*command).status == 0
    was, now = (tomllib.loads((run / "config.toml").read_text()) for run in (first, second))
    was["training"] |= {"epochs": 1, "start_from": str(first)}
    assert now == was | {"model": str(first / "generator")}


def test_punctuation_is_split_off_and_apostrophes_are_alike():
    found = bertgan.score(["It isn\u2019t cold."], ["it isn't cold ."])
    assert found.scores["bleu/reference"] == pytest.approx(100)


def test_a_text_without_spaces_is_scored_by_its_characters():
    found = bertgan.score(["MKTAYIAKQRQISFVKSHFSRQ", "MKTAYIAKQRQISFVKSHFSRA"])
    assert found.mean_length == 22


def test_the_judge_reads_text_as_it_is_written():
    texts, judge = ["Anna lives in Paris."], fetch("distilbert/distilgpt2").folder
    written, lower = (stock.perplexity(judge, [each]) for each in (texts[0], texts[0].lower()))
    assert written < lower / 2
    for options, wanted in ({}, written), ({"tokens": "space"}, lower):
        found = bertgan.score(texts, judge=judge, device="cpu", **options).scores["perplexity"]
        assert found == pytest.approx(wanted, 1e-3)
    [each] = bertgan.score_each(texts, judge=judge, device="cpu")
    assert each["perplexity"] == pytest.approx(written, 1e-3)


@pytest.mark.slow
def test_the_first_run_learns_and_ends_with_what_a_new_user_needs(request, tmp_path, caplog):
    done = request.getfixturevalue("bertgan")("run", "tiny", "--out", tmp_path)
    assert (done.status, caplog.text) == (0, "")
    [warning] = re.findall("Warning.*", done.err)
    assert "The discriminator can hardly tell real text from generated text" in warning
    assert re.search(r"before +after +baseline +real", done.out)
    old, new = re.search(r"bound on held-out text from ([\d.]+) to ([\d.]+)", done.out).groups()
    assert float(new) < float(old)
    assert done.out.endswith(f"{tmp_path / 'report.html'}\n")
    assert not re.search(r" [.,]$", (tmp_path / "samples/real.txt").read_text(), re.MULTILINE)
    page = (tmp_path / "report.html").read_text()
    assert (
        page.index("bound on held-out text from")
        < page.index("Uncurated")
        < page.index("<h2>BLEU and")
    )
    assert not re.search("thesis|Longwill|mathdefault", page)


@pytest.mark.parametrize("estimator", ["straight-through", "policy-gradient"])
def test_the_usual_adversaries_train_without_the_thesis(
    estimator, toy_settings, tmp_path, monkeypatch
):
    for user in "objectives", "text_rows":
        monkeypatch.setattr(f"bertgan.services.trial.{user}.thesis", None)
    experiment = Experiment(
        model=toy_settings["model"],
        device="cpu",
        data={"corpora": toy_settings["data"]["corpora"]},
        sampling={"count": 2, "steps": 2},
        training={"estimator": estimator, "epochs": 1},
        validation={"count": 2, "steps": 2},
        scoring={"judge": "none"},
    )
    logged = experiment.run(tmp_path, progress=False).training[0]
    assert "discriminator_loss" in logged
    assert "fake_mean_token_id" not in logged
