import csv

import numpy as np
import pytest
from scipy.stats import ttest_rel

from bertgan import Evaluation, Experiment, Result, read_texts
from bertgan.adapters.report import summary
from bertgan.adapters.report.arms import Arm
from bertgan.adapters.report.statistics import change, mean
from bertgan.domain.evaluation import jackknife, perplexity_scores
from bertgan.ports.metric import Scores
from bertgan.services.metrics import counted
from bertgan.services.trial.building import task_of
from bertgan.thesis import published

STAGES = ("before", "after", "baseline")
THESIS_JUDGE = {"scoring.judge": "fairseq:/models/adaptive_lm_wiki103.v2/model.pt"}


def outcome(seed, scores, errors=None):
    stages = {
        stage: Evaluation(1000, 40, values, dict.fromkeys(values, ""), [])
        for stage, values in scores.items()
    }
    return Result(None, stages, {}, [], {}, {}, errors=errors or {}, seed=seed)


def pairs(before, after, errors=None):
    trials = [
        outcome(seed, {"before": {"x": old}, "after": {"x": new}}, errors)
        for seed, (old, new) in enumerate(zip(before, after, strict=True))
    ]
    return Arm("arm", trials, [], {})


@pytest.fixture
def thesis(data_dir):
    if not (folder := data_dir.parent / "thesis").is_dir():
        pytest.skip(f"the author's figures are not in {folder}")
    return folder


def test_the_authors_trials_give_the_thesiss_tables(thesis):
    seeds = {}
    for row in csv.DictReader((thesis / "scores.csv").read_text().splitlines()):
        seed, stage = int(row.pop("seed")), row.pop("stage")
        seeds.setdefault(seed, {})[stage] = {name: float(value) for name, value in row.items()}
    assert tuple(seeds) == published.SEEDS
    arm = Arm(
        "his", [outcome(*trial) for trial in seeds.items()], [], THESIS_JUDGE, preset="thesis"
    )
    rows = [row for table in summary.score_tables([arm]) for row in table.rows]
    assert len(rows) == 2 * 13
    for ours, printed in zip(rows[::2], rows[1::2], strict=True):
        assert (ours["Score"], printed["Run"]) == (printed["Score"], "Longwill (2020)")
        for stage in map(str.title, STAGES):
            # Both the trials' scores and the printed tables are rounded to 0.01.
            assert ours[stage].value == pytest.approx(printed[stage].value, abs=0.01)
            assert ours[stage].sd == pytest.approx(printed[stage].sd, abs=0.01)
    perplexities = [str(rows[-2][stage.title()]) for stage in STAGES]
    assert perplexities == ["288.62 ± 10.23", "236.17 ± 9.75", "176.65 ± 4.50"]


def test_the_interval_over_seeds_is_the_paired_t_interval():
    before, after = np.random.default_rng(0).normal(size=(2, 7)).tolist()
    found = change(pairs(before, after), "x")
    assert (found.low, found.high) == pytest.approx(ttest_rel(after, before).confidence_interval())


def test_the_interval_of_one_run_comes_from_its_samples():
    errors = {"before": {"x": 3}, "after": {"x": 4}}
    # t(0.975, 19) = 2.093, and √(3² + 4²) = 5.
    assert str(change(pairs([1], [2], errors), "x")) == "+1.00 [−9.47, +11.47]"
    assert str(change(pairs([1], [2]), "x")) == "1.00"


def test_one_undefined_score_is_not_averaged_away():
    assert str(mean([1, None])) == str(change(pairs([1, 1], [2, None]), "x")) == "undefined"


def test_the_errors_of_a_mean_are_the_textbooks():
    class Mean:
        def measure(self, samples):
            return Scores({"mean": np.mean(list(map(float, samples))), "nothing": None})

    expected = np.std([1, 2, 6], ddof=1) / np.sqrt(3)
    assert jackknife(Mean(), ["1", "2", "6"]) == {"mean": pytest.approx(expected)}
    errors = perplexity_scores(np.log([1, 2, np.nan, 6]), "").errors
    assert errors["perplexity"] == pytest.approx(expected)


def test_errors_within_a_trial_predict_the_spread_between_the_authors_trials(thesis):
    config = Experiment.from_preset("thesis").config
    [ngrams] = counted(config.scoring, task_of(config).text.references())
    errors = jackknife(ngrams, read_texts(thesis / "trial-1/before.txt"))
    spreads = {name: published.Published([{}]).figures(name).get("before") for name in errors}
    ratios = [errors[name] / figure[1] for name, figure in spreads.items() if figure]
    assert len(ratios) == 12
    assert all(0.5 < ratio < 2 for ratio in ratios)


@pytest.mark.parametrize(
    ("changes", "score", "stages"),
    [
        ({"backend": "jax", "validation.count": 1}, "self_bleu", "before after baseline"),
        ({"sampling.count": 96}, "bleu/tbc", "before after baseline"),
        ({"sampling.count": 96}, "self_bleu", ""),
        ({"sampling.count": 96}, "unique2/tbc", ""),
        ({"training.epochs": 1}, "bleu/tbc", "before baseline"),
        ({"sampling.sampler": "sweep"}, "bleu/tbc", "baseline"),
        ({"own.objective": "Mine"}, "bleu/tbc", "before baseline"),
        ({"own.sampler": "Mine"}, "bleu/tbc", "baseline"),
        ({"model": "tiny"}, "bleu/tbc", "baseline"),
        ({"baseline.model": "gpt2"}, "bleu/tbc", "before after"),
        ({"sampling.length": 16}, "bleu/tbc", ""),
        ({"data.corpora": ["tbc=/mine.txt"]}, "bleu/tbc", ""),
        ({"scoring.bleu_order": 2}, "bleu/tbc", ""),
        ({"scoring.cased": True}, "unique2/self", ""),
        ({}, "perplexity", ""),
        ({"scoring.judge": "fairseq:/models/mine/model.pt"}, "perplexity", ""),
        (THESIS_JUDGE, "perplexity", "before after baseline"),
        (THESIS_JUDGE, "perplexity_geometric", ""),
    ],
)
def test_published_figures_appear_only_where_comparable(changes, score, stages):
    assert list(published.Published([changes]).figures(score)) == stages.split()
