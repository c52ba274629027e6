import numpy as np
import pytest
from scipy.integrate import quad
from scipy.linalg import sqrtm

from bertgan.adapters.metrics.distances import curve_area, frechet, mauve
from bertgan.adapters.metrics.embedded import EmbeddedMetric


def cloud(count, seed, shift=0.0, size=6):
    points = np.random.default_rng(seed).normal(size=(count, size)) * np.arange(1, size + 1) + shift
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def test_the_frechet_distance_is_the_textbook_formula():
    first, second = cloud(200, 0), cloud(150, 1, shift=2)
    one, other = np.cov(first.T), np.cov(second.T)
    spread = np.trace(one + other - 2 * sqrtm(one @ other).real)
    expected = np.sum((first.mean(0) - second.mean(0)) ** 2) + spread
    assert frechet(first, second) == pytest.approx(expected, rel=1e-8)


def test_it_holds_for_fewer_points_than_dimensions():
    # On one line: means 1 and 5, standard deviations √2 and 3√2.
    first, second = np.outer([0, 2], np.eye(9)[0]), np.outer([2, 8], np.eye(9)[0])
    assert frechet(first, second) == pytest.approx(4**2 + 8)


def test_the_area_for_sets_that_share_nothing_is_an_integral_done_apart():
    # The curve is then ((1 − w)⁵, w⁵), whose area is 1/252. Its 25 points fall a little outside.
    exact, _ = quad(lambda w: w**5 * 5 * (1 - w) ** 4, 0, 1)
    assert curve_area(np.array([1.0, 0]), np.array([0, 1.0])) == pytest.approx(exact, rel=0.03)


def test_mauve_falls_as_a_set_moves_away_or_collapses():
    real = cloud(600, 0)
    same, near, far = (mauve(cloud(600, 1, shift), real) for shift in (0, 1.5, 30))
    assert same > 0.9 > near > 0.05 > far
    assert mauve(np.tile(real[:3], (200, 1)), real) < 0.05


class Numbers:
    """Embeds the text "7" as the seventh point of a cloud."""

    def __init__(self):
        self.points, self.asked = cloud(100, 0), []

    def __call__(self, texts):
        self.asked.append(list(texts))
        return [self.points[int(text)] for text in texts]


def numbered(start, stop):
    return [str(number) for number in range(start, stop)]


def test_real_text_is_scored_at_the_same_count_against_the_same_references_once():
    embed = Numbers()
    metric = EmbeddedMetric(embed, {"ref": numbered(0, 41)}, "numbers")
    scores = metric.measure(numbered(50, 80))
    samples, references = (embed.points[list(map(int, texts))] for texts in embed.asked)
    assert (len(samples), len(set(embed.asked[1]))) == (20, 40)
    assert scores.values["frechet/ref"] == frechet(samples, references[:20])
    assert scores.values["mauve_real/ref"] == mauve(references[20:], references[:20])
    assert "samples:20|refs:41" in scores.signatures["mauve/ref"]
    assert "rough, with only 20 texts a side" in scores.warnings[0]
    metric.measure(numbered(70, 100))
    assert len(embed.asked) == 3


def test_one_text_a_side_gives_no_score():
    scores = EmbeddedMetric(Numbers(), {"ref": numbered(0, 3)}, "numbers").measure(numbered(5, 9))
    assert list(scores.values.values()) == [None] * 4
    assert "undefined, with only 1 texts" in scores.warnings[0]
