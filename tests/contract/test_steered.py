import pytest

from bertgan import load


@pytest.mark.parametrize("candidates", [1, 3])
def test_steered_texts_are_the_same_in_any_batch_and_everywhere(
    backend, where, toy_bert, toy_classifier, candidates
):
    def results(model, batch_size):
        wishes = {"guide": f"{toy_classifier}:LABEL_1", "include": "b", "exclude": ["c", "d e"]}
        wishes |= {"candidates": candidates, "batch_size": batch_size, "seed": 0}
        fills = model.fill("a [MASK:2-3] g [MASK]", 3, **wishes | {"candidates": 3})
        return model.generate(5, length=(3, 7), steps=15, **wishes), [each.text for each in fills]

    assert results(load(toy_bert, **where), 32) == results(load(toy_bert, device="cpu"), 2)
