import itertools
import string

import numpy as np
import pytest

from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.opening import common_words, predicts_junk, starting_words
from bertgan.domain.sampling.state import Row
from bertgan.ports.text import Vocabulary
from tests import fakes
from tests.toys import CLS, MASK, PAD, SEP, UNK

WORDS = [" " + "".join(each) for each in itertools.product(string.ascii_lowercase, repeat=3)][:1500]
BLANK = [CLS, MASK, MASK, SEP]


def opening(strays, share, words=WORDS):
    """For a model that gives ``share`` of its probability to the strays."""
    surfaces = [""] * 5 + [*strays, " .", "ing", " a", *words]
    ordinary = np.arange(len(surfaces)) > MASK
    odds = np.where(ordinary, (1 - share) / (3 + len(words)), 1e-30)
    odds[5 : 5 + len(strays)] = share / len(strays)
    vocabulary = Vocabulary(CLS, SEP, MASK, PAD, UNK, ordinary)
    found = common_words(vocabulary, surfaces)
    if found is None or not predicts_junk(fakes.Unigram(np.log(odds)), surfaces, BLANK, MASK):
        return None
    return [surfaces[token] for token in np.flatnonzero(found)]


@pytest.mark.parametrize("strays", [[" ம", "ு"], ["\n"]])
def test_a_model_that_favours_stray_tokens_starts_from_its_first_thousand_words(strays):
    assert opening(strays, 0.11) == WORDS[:1000]
    assert opening(strays, 0.09) is None


def test_a_model_of_another_script_or_of_few_words_is_left_alone():
    assert opening([" мы"] * 300, 0.5) is None
    assert opening(["\n"], 0.5, WORDS[:999]) is None


class Watched(fakes.Unigram):
    def __init__(self):
        super().__init__()
        self.shown = []

    def run(self, plan, chains, first, stop):
        self.shown.append(chains.ids)
        return super().run(plan, chains, first, stop)


@pytest.mark.parametrize("sampler", METHODS)
def test_with_opening_words_a_method_starts_from_a_draft_and_meets_no_row_of_masks(sampler):
    model, how = Watched(), fakes.draws(8, opening=np.isin(np.arange(12), [5, 6]))
    rows = fakes.runner(model, sampler, how)(fakes.blanks([8] * 20), Stream(0))
    assert set(model.shown[0][:, 1:-1].flat) == {5, 6}
    assert len(model.shown) > 1
    assert not any(MASK in ids for ids in model.shown)
    assert {token for row in rows for token in row.ids[1:-1]} == set(range(5, 12))


@pytest.mark.parametrize(("count", "first", "stop"), [(10_500, 8, 10_008), (9999, 5, 10_007)])
def test_many_words_are_the_first_ten_thousand_or_else_every_token(count, first, stop):
    surfaces = [" unused"] * 5 + [" .", "ing", " a"] + [" word"] * count
    vocabulary = Vocabulary(CLS, SEP, MASK, PAD, UNK, np.arange(len(surfaces)) > MASK)
    assert np.flatnonzero(starting_words(vocabulary, surfaces)).tolist() == [*range(first, stop)]


@pytest.mark.parametrize(
    ("words", "allowed", "seen"), [([5, 6, 7], [6, 7, 8], {6, 7}), ([5], [8, 9], {8, 9})]
)
def test_a_short_sweep_first_shows_the_model_allowed_words_and_the_fixed_ones(words, allowed, seen):
    shown, tokens = (model := Watched()).shown, np.arange(12)
    how = fakes.draws(25, words=np.isin(tokens, words), allowed=np.isin(tokens, allowed))
    rows = [Row([CLS, 11, *[MASK] * 8, SEP], dict.fromkeys(range(2, 10), 0), (n,)) for n in (0, 1)]
    fakes.runner(model, "short-sweep", how)(rows, Stream(0))
    assert shown[0][:, [0, 1, -1]].tolist() == [[CLS, 11, SEP]] * 2
    assert set(shown[0][:, 2:-1].flat) == seen
    assert (shown[0][0] != shown[0][1]).any()
