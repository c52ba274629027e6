import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from bertgan import load
from bertgan.domain.text.batching import pad
from tests import toys


@torch.no_grad()
def check_logits(backend, folder):
    stock = AutoModelForSequenceClassification.from_pretrained(folder)
    rows = [[2, 5, 6, 7, 8, 3], [2, 9, 3], [2, 10, 5, 3]]
    expected = [stock(torch.tensor([row])).logits[0].numpy() for row in rows]
    found = backend.classifier(folder).logits(pad(rows, stock.config.pad_token_id))
    assert found == pytest.approx(np.stack(expected), abs=1e-4)


def test_a_classifiers_logits_are_those_of_transformers(backend, toy_classifier):
    check_logits(backend, toy_classifier)


@pytest.mark.parametrize("kind", ["distilbert", "roberta"])
def test_so_are_those_of_other_families(backend, kind, tmp_path):
    torch.manual_seed(0)
    encoder = toys.save_encoder(tmp_path / "encoder", kind)
    stock = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)
    stock.save_pretrained(tmp_path / "classifier")
    check_logits(backend, tmp_path / "classifier")


def test_variants_and_gap_lengths_are_the_same_everywhere(backend, where, toy_bert, toy_classifier):
    def results(model):
        variants = model.augment(toys.sentences(6), 2, check=toy_classifier, seed=0)
        return variants, [each.text for each in model.fill("b [MASK:1-3] c", 6, seed=0)]

    assert results(load(toy_bert, **where)) == results(load(toy_bert, device="cpu"))
