"""Held-out text and several temperatures, from the settings to the report."""

import pytest

from bertgan import BertganError, Experiment, score, write_report
from bertgan.domain.text.batching import unpadded
from bertgan.services.trial.building import task_of
from tests.report.test_report import charts, rows

HELD_OUT = {
    "data.references": 12,
    "data.real": 9,
    "data.batching": "mixed",
    "sampling.length": "real",
    "scoring.copying": True,
    "scoring.judge": "none",
    "baseline.model": "none",
    "training.estimator": "mlm",
}


@pytest.fixture(scope="module")
def experiment(toy_settings):
    return Experiment(**toy_settings, **HELD_OUT, **{"sampling.temperatures": [2, 0.5, 1]})


@pytest.fixture(scope="module")
def result(experiment, tmp_path_factory):
    return experiment.run(tmp_path_factory.mktemp("curves"), progress=False)


def test_bleu_is_against_sentences_that_no_seed_trains_on(experiment, result, toy_settings):
    references = task_of(experiment.config).text.references()
    expected = score(result.samples["after"], references, bleu_order=2)
    assert result.stages["after"].scores["bleu/toy"] == expected.scores["bleu/toy"]
    held = {*references["toy"], *result.samples["real"]}
    assert len(held) == 12 + 7
    for seed in 9, 10:
        data = task_of(Experiment(**toy_settings, **HELD_OUT, seed=seed).config).text
        assert data.references() == references
        trained = [ids[1:-1] for batch in data.split.training for ids in unpadded(batch)]
        assert held.isdisjoint(map(data.tokenizer.decode, trained))


def test_every_stage_has_the_real_texts_lengths(result):
    lengths = {tuple(len(text.split()) for text in texts) for texts in result.samples.values()}
    assert len(lengths) == 1 < len(set(*lengths))


def test_a_further_temperature_gives_what_a_run_at_it_would(result, toy_settings, tmp_path):
    cool = Experiment(**toy_settings, **HELD_OUT, **{"sampling.temperature": 0.5}).run(tmp_path)
    for model in "before", "after":
        assert result.samples[f"{model}@0.5"] == cool.samples[model] != result.samples[model]


def test_the_report_has_curves_and_real_text(result):
    quality, _ = charts(write_report(result.folder))
    assert "real" in quality
    table = rows(result.folder / "tables/temperatures.csv")
    assert [(row["model"], row["temperature"]) for row in table] == [
        (model, temperature)
        for model in ("before", "after")
        for temperature in ("0.5", "1.0", "2.0")
    ]
    assert float(table[-1]["self_bleu"]) == result.stages["after@2.0"].scores["self_bleu"]
    real = rows(result.folder / "tables/bleu.csv")[0]["real"]
    assert float(real) == result.stages["real"].scores["bleu/toy"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.real": 3}, "7 real sentences are needed.* 3 are fit for training"),
        ({"data.real": 0}, "data.real holds out, 0 are fit"),
        ({"data.references": 900}, "too few to hold out 909"),
    ],
)
def test_too_little_held_out_text_is_refused_before_any_work(toy_settings, changes, message):
    with pytest.raises(BertganError, match=message):
        Experiment(**toy_settings, **HELD_OUT | changes).check()


def test_collapse_is_told_during_training_and_kept_with_the_scores(toy_settings, tmp_path, caplog):
    changes = {"training.estimator": "blind", "training.epochs": 10, "training.generator.rate": 0.3}
    result = Experiment(**toy_settings, **HELD_OUT | changes).run(tmp_path, progress=False)
    told = [record.getMessage() for record in caplog.records if record.name == "bertgan"]
    expected = "has no effect", "Training will see only"
    [logged] = [message for message in told if not any(each in message for each in expected)]
    assert "Diversity collapsed by training step" in logged
    assert result.stages["after"].warnings[0] in logged
    assert not (tmp_path / "discriminator").exists()
