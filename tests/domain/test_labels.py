"""How a classifier's logits are read, by a guide and by a check."""

import numpy as np
import pytest
from scipy import special

from bertgan.domain.augmenting.checking import keeps_label
from bertgan.domain.labels import Head, label_scores


def test_a_single_labels_score_is_the_log_odds_of_its_softmax():
    logits = np.random.default_rng(0).normal(0, 3, (20, 5))
    expected = special.logit(special.softmax(logits, 1))
    assert label_scores(Head.SINGLE, logits) == pytest.approx(expected)
    assert label_scores(Head.SINGLE, np.array([900.0, 0])).tolist() == [900, -900]


@pytest.mark.parametrize(
    ("problem", "source", "variant", "kept"),
    [
        ("multi_label_classification", [4, 6, -5], [-4, 6, -5], False),
        ("multi_label_classification", [4, 6, -5], [4, 6, 1], False),
        ("multi_label_classification", [4, 6, -5], [2, 6, -5], False),
        ("multi_label_classification", [4, 6, -5], [7, 5.5, -2], True),
        ("multi_label_classification", [1.2], [4.9], True),
        ("regression", [1.2], [4.9], False),
        (None, [1.2], [4.9], False),
        (None, [4.9], [4.6], True),
        ("regression", [0.01, 3], [-0.02, 3.1], True),
        ("regression", [1, 3], [1, 9], False),
        (None, [0, 4, 1], [0, 4, 0], True),
        (None, [0, 4, 1], [2, 3, 0], False),
        (None, [1, 1.1, 1], [1, 1.1, 1], True),
        (None, [1, 1.1, 1], [1.2, 1.1, -9], False),
    ],
)
def test_a_check_reads_each_kind_of_head(problem, source, variant, kept):
    head = Head.of(problem, len(source))
    assert keeps_label(head, np.array(source, float), np.array(variant, float)) is kept
