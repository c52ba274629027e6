"""The preset gan: training against a discriminator, beside a control."""

import json
import re

import pytest

import bertgan as package
from bertgan import BertganError, Experiment, Study
from bertgan.domain.gan.prompts import Practice
from tests.runs.stopping import outcome, stop

pytestmark = pytest.mark.slow
SHORT = {"gan.steps": 4, "gan.batch_size": 4, "critic.epochs": 1}
TRAINING = {"training.epochs": 2, "training.generator.rate": 0.01}
VERDICT = r"The discriminator's model .* the control on held-out prompts: coverage .* and chrF "


def gan(**settings):
    return Experiment.from_preset("gan", **SHORT | settings)


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def settings(toy_bert, toy_pairs):
    return {"model": str(toy_bert)} | toy_pairs | TRAINING


@pytest.fixture(scope="module")
def result(settings, tmp_path_factory):
    return gan(**settings).run(tmp_path_factory.mktemp("gan"), progress=False)


@pytest.fixture
def practised(monkeypatch):
    """The prompts that the generator practises on."""
    seen, real = [], Practice.__call__

    def recording(*arguments):
        found = real(*arguments)
        seen.extend(each.text for each in found)
        return found

    monkeypatch.setattr(Practice, "__call__", recording)
    return seen


def test_the_verdict_is_the_difference_from_the_control_and_opens_the_output(result, bertgan):
    after, control = (result.stages[name].scores for name in ("after", "control"))
    for name, gain in result.comparison["after_minus"]["control"].items():
        score = f"{name.lower()}/toy"
        assert gain["value"] == pytest.approx(after[score] - control[score])
    assert re.match(VERDICT, result.verdict)
    assert f"AUC is {result.critic[-1]['validation']['auc']:.2f}" in result.verdict
    done = bertgan("run", result.folder / "config.toml", "--out", result.folder)
    assert " ".join(done.out.split()).startswith(result.verdict)
    assert "the control on held-out prompts" in (result.folder / "report.html").read_text("utf-8")


def test_the_generator_is_the_kept_one_of_three_models(result):
    found = {x: weights(result.folder / f"generator-{x}") for x in ("before", "control", "after")}
    assert len(set(found.values())) == 3
    assert weights(result.folder / "generator") == found[result.comparison["kept"]]


def test_the_control_passes_as_many_tokens_through_a_model(result):
    lines = (result.folder / "control.jsonl").read_text().splitlines()
    spent = sum(record["tokens"] for record in (*result.critic, *result.gan))
    plain_step = sum(record["plain_tokens"] for record in result.gan) / len(result.gan)
    assert len(lines) == pytest.approx(spent / plain_step, abs=0.5)
    assert len(lines) > 2 * len(result.gan)


def test_a_stopped_run_ends_as_a_whole_one_does(settings, result, tmp_path):
    for task in "training", "before", "critic", "gan", "control", "after":
        stop(gan(**settings), tmp_path, task, 0.6)
    again = gan(**settings).run(tmp_path, progress=False)
    assert (outcome(again), again.gan) == (outcome(result), result.gan)
    assert again.comparison == result.comparison
    assert weights(tmp_path / "generator") == weights(result.folder / "generator")


def test_jax_gives_the_same_rewards(settings, tmp_path):
    exact = {"training.dropout": False, "precision": "float32", "gan.steps": 1}
    exact |= {"training.epochs": 1, "critic.samples": 16, "critic.candidates": 2}
    torch, jax = (
        gan(**settings | exact, backend=name).run(tmp_path / name, progress=False)
        for name in ("torch", "jax")
    )
    rewards = [name for name in torch.gan[0] if name.endswith("_reward")]
    assert len(rewards) >= 2
    for name in rewards:
        assert jax.gan[0][name] == pytest.approx(torch.gan[0][name], abs=0.05)
    assert re.match(VERDICT, jax.verdict)


def test_a_finished_finetune_is_not_trained_again(settings, result, tmp_path):
    first = Experiment(**settings).run(tmp_path / "first", progress=False)
    second = gan(**{"training.start_from": first.folder}).run(tmp_path / "next", progress=False)
    assert second.training == []
    assert second.samples["before"] == result.samples["before"]
    assert list(second.prompts) == list(result.prompts)


def test_new_prompts_are_made_and_none_is_held_out(settings, practised, tmp_path):
    result = gan(**settings | {"gan.steps": 10}).run(tmp_path, progress=False)
    table = package.read_texts(settings["data.corpora"][0], column="q")
    assert len(set(practised) - set(table)) > 5
    assert not set(practised) & set(result.prompts)


def test_the_users_prompts_are_practised_unless_they_are_held_out(
    settings, result, practised, tmp_path
):
    own = ["a a a a a b", "b b b b b a"]
    (file := tmp_path / "prompts.txt").write_text(
        "\n".join([*own, *map(str.upper, result.prompts)])
    )
    gan(**settings | {"gan.prompts": file}).run(tmp_path / "run", progress=False)
    assert set(own) <= set(practised)
    assert not {text.lower() for text in practised} & set(result.prompts)


def test_a_prompt_that_is_too_long_is_refused_before_any_training(settings, tmp_path):
    (file := tmp_path / "prompts.txt").write_text("a b " * 20)
    with pytest.raises(BertganError, match="leaves the model no room"):
        gan(**settings | {"gan.prompts": file}).run(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_its_discriminator_chooses_among_answers(result):
    model = result.folder / "generator"
    [found] = package.answer("a b c", 2, model=model, discriminator=result.folder)
    assert len(set(found)) == 2


def test_a_study_gives_the_verdict_over_seeds_and_a_report_pairs_two(settings, tmp_path):
    for name, rate in ("one", 0.003), ("two", 0.001):
        for seed in 1, 2:
            experiment = gan(**settings | {"gan.rate": rate}, seed=seed)
            experiment.run(tmp_path / name / f"seed-{seed}", progress=False)
    study = Study(gan(**settings | {"gan.rate": 0.003}), [1, 2]).run(tmp_path / "one")
    gains = [x.comparison["after_minus"]["control"]["chrF"]["value"] for x in study.trials.values()]
    package.write_report(tmp_path / "one", tmp_path / "two", out=tmp_path / "both")
    page = (tmp_path / "both/report.html").read_text("utf-8").replace("−", "-")
    said = re.search(r"the control on held-out prompts: .*? chrF (\S+) .*?\(2 seeds;", page)
    assert float(said[1]) == pytest.approx(sum(gains) / 2, abs=0.06)
    assert "(2 seeds, paired)" in page


def test_plain_texts_are_compared_at_equal_diversity(toy_bert, toy_texts, tmp_path):
    settings = toy_texts | TRAINING | {"gan.rate": 1e-4, "sampling.count": 200}
    result = gan(model=str(toy_bert), **settings).run(tmp_path, progress=False)
    assert re.match("The discriminator's model .* the control at equal diversity", result.verdict)
    assert {"control@0.7", "after@1.1", "before"} <= result.stages.keys()
    assert json.loads((tmp_path / "comparison.json").read_text())["kept"] in result.stages
    assert len(package.generate(3, model=tmp_path / "generator", discriminator=tmp_path)) == 3
