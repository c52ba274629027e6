"""A user's own metric and plan."""

import numpy as np
import pytest

from bertgan import BertganError, Experiment, Scores, Study, score


def own():
    """Defined in a function, so that they cannot be imported, as a notebook's cannot."""

    class Masks:
        def measure(self, samples):
            return Scores({"masks": np.float32(np.mean([s.count("[MASK]") for s in samples]))})

    def all_but_the_first(length, steps, rng):
        return [[1 + step % (length - 1)] for step in range(steps)]

    return {"metrics": [Masks()], "plan": all_but_the_first}


@pytest.mark.slow
def test_both_reach_a_studys_processes_and_its_report(toy_settings, tmp_path):
    result = Study(Experiment(**toy_settings, **own()), [1]).run(tmp_path, progress=False)
    [trial] = result.trials.values()
    assert all(sample.startswith("[MASK]") for sample in trial.samples["after"])
    assert trial.stages["after"].scores["masks"] == 1
    assert trial.stages["after"].signatures["masks"] == "metric:Masks"
    assert "| masks |" in (tmp_path / "tables/own.md").read_text("utf-8")

    config = trial.folder / "config.toml"
    with pytest.raises(BertganError, match="need your own all_but_the_first, Masks"):
        Experiment.from_file(config).check()
    with pytest.raises(BertganError, match=r"own\.plan is"):
        Experiment(**toy_settings, seed=1).run(trial.folder)


@pytest.mark.parametrize("plan", [lambda n, steps, _: [[n]] * steps, lambda n, steps, _: [[0]]])
def test_a_bad_plan_is_refused_before_any_work(toy_settings, plan):
    with pytest.raises(BertganError, match="40 lists of positions from 0 to 3"):
        Experiment(**toy_settings, plan=plan).check()


def test_a_metric_cannot_replace_one_of_ours():
    class Rival:
        def measure(self, samples):
            return Scores({"self_bleu": 0})

    with pytest.raises(BertganError, match="Two metrics"):
        score(["a"], metrics=[Rival()])
    with pytest.raises(BertganError, match="not a metric"):
        score(["a"], metrics=[Rival])
