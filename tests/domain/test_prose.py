import numpy as np
import pytest

import bertgan
from bertgan.domain.asking import Reader
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.prose import Prose, count_faults
from bertgan.domain.sampling.run import SampledRow
from tests import fakes
from tests.toys import MASK

USUAL = frozenset(["the", "of", "and", "in", "to", "was", "he", "she", "it", "for", "at", "had"])


@pytest.mark.parametrize(
    ("text", "is_prose"),
    [
        ("she didn't think the girls' half-built boat was ready for it.", True),
        ("in 1960, he announced that the pianist had left the city.", True),
        ("................", False),
        ("xr 0, u 2 xr. 2, the y of 3 and the z.", False),
        ("the one and the other and the one and the other.", False),
        ("davis, howey, leonardi, mickle, beamer and burns.", False),
        ("it was. he had. she was. in it. to the end.", False),
        ("' he was at the door, ' and she had gone to town.", False),
        ("regional water treatment planning committee annual report summary.", False),
    ],
)
def test_faults(text, is_prose):
    assert (count_faults(text, len(text.split()), USUAL) == 0) == is_prose


def test_only_faulty_rows_are_drawn_again_and_the_best_try_is_kept():
    texts = {
        5: "the ship was seen at the mouth of the river.",
        6: "the one and the one.",
        7: "london, 1963, pp. 14-29.",
    }
    tries, calls = {0: [5], 1: [7, 5], 2: [7, 6, 7, 7]}, []

    def draw(rows, stream, advance=None):
        calls.append([row.numbers[0] for row in rows])
        assert all(row.ids[-2] == 8 and len(row.ids) - 2 not in row.free for row in rows)
        tokens = [tries[row.numbers[0]].pop(0) for row in rows]
        return [
            SampledRow(
                [token if each == MASK else each for each in row.ids], np.zeros(len(row.ids))
            )
            for row, token in zip(rows, tokens, strict=True)
        ]

    read = Reader(fakes.Unigram(np.arange(12.0)), AdaptiveBatchSize(9))
    prose = Prose(draw, read, lambda ids: texts[ids[0]], USUAL, [8, 10, 9], MASK)
    drawn = prose(fakes.blanks([6] * 3), Stream(0))
    assert calls == [[0, 1, 2], [1, 2], [2], [2]]
    assert [(row.ids[1], row.ids[-2]) for row in drawn] == [(5, 10), (5, 10), (6, 10)]


@pytest.fixture(scope="module")
def model(bert_tiny):
    return bertgan.load(bert_tiny, device="cpu")


@pytest.mark.parametrize("sampler", METHODS)
def test_every_sampler_writes_sentences_of_words_in_any_batch(model, sampler):
    options = {"sampler": sampler, "steps": 10, "length": (8, 10), "seed": 1}
    samples = model.generate(4, **options)
    assert samples == model.generate(4, batch_size=3, **options)
    for text in samples:
        assert text[-1] in ".?!"
        assert all(each.isalnum() or each in " .,'?!%$-" for each in text)
        assert sum(map(str.isalpha, text)) > 0.6 * len(text)


def test_a_short_text_is_not_a_row_of_marks(model):
    def python_or_cli(**options):
        return sum(
            any(map(str.isalpha, t)) for t in model.generate(40, length=3, seed=1, **options)
        )

    assert python_or_cli() >= 39 > python_or_cli(prose=False)


def test_without_prose_and_after_another_script_the_model_is_left_alone(model):
    assert set("".join(model.generate(20, prose=False, seed=1))) & set('()"; ') > {" "}
    options = {"prefix": "\u043c\u044b", "seed": 1}
    assert model.generate(2, **options) == model.generate(2, prose=False, **options)
