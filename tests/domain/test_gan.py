"""New prompts, and the choice among a contest's models."""

from collections import Counter

import numpy as np
import pytest

from bertgan.domain.gan.comparison import VALIDATION, best_on_validation, differences
from bertgan.domain.gan.prompts import Asked, Practice
from bertgan.ports.metric import Evaluation


def point(**scores):
    named = {k if k.startswith("self") else f"{k}/{VALIDATION}": x for k, x in scores.items()}
    return Evaluation(count=1, mean_length=1, scores=named, signatures={}, warnings=[]), {}


def test_spliced_records_are_new_and_repeat_no_field():
    rng = np.random.default_rng(0)
    records = [
        tuple(
            x for f in sorted(rng.choice(6, 4, False)) for x in (0, 10 + f, 1, rng.integers(20, 29))
        )
        for _ in range(40)
    ]
    asked = [Asked(str(ids), ids, ["an answer"]) for ids in records]
    found = Practice(asked, [], str, lambda text: "28" in text)(200, rng)
    new = [each for each in found if not each.answers]
    assert len(new) == 150
    for each in new:
        assert each.ids not in records
        assert 28 not in each.ids
        assert max(Counter(each.ids[1::4]).values()) == 1


def test_a_lower_temperature_is_no_gain_at_equal_diversity():
    control = [point(bleu4=2.0 * x, self_bleu4=x) for x in (20, 10, 40)]
    cooler = [point(bleu4=2.0 * x, self_bleu4=x) for x in (30, 15, 50)]
    better = [point(bleu4=2.0 * x + 3, self_bleu4=x) for x in (30, 15, 50)]
    collapsed = [point(bleu4=99.0, self_bleu4=x) for x in (90, 80, 99)]
    assert differences(cooler, control, VALIDATION)["BLEU"].value == pytest.approx(0)
    assert differences(better, control, VALIDATION)["BLEU"].value == pytest.approx(3)
    assert differences(collapsed, control, VALIDATION) == {}


@pytest.mark.parametrize(
    ("control", "after", "kept"),
    [
        ((70, 90), (70, 90), "before"),
        ((71, 90), (70.5, 95), "after"),
        ((71, 91), (70, 91), "control"),
        ((69, 90), (65, 100), "before"),
        ((69, 90), (64.5, 99), "before"),
        ((71, 90), (69.5, 95), "after"),
    ],
)
def test_the_best_model_is_kept_and_copying_the_prompt_does_not_win(control, after, kept):
    scores = {"before": (70, 90), "control": control, "after": after}
    curves = {name: [point(chrf=x, coverage=y)] for name, (x, y) in scores.items()}
    assert best_on_validation(curves) == kept
