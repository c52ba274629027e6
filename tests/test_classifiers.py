"""Each kind of classifier head, as a guide and as a check, against transformers."""

import json
import os
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from bertgan import BertganError, load
from bertgan.adapters.models.classifier import TextClassifier
from bertgan.bootstrap import load_backend
from bertgan.config import configure
from tests import toys

TEXTS = toys.sentences(40)


def retyped(classifier, folder, problem):
    shutil.copytree(classifier, folder)
    config = json.loads((folder / "config.json").read_text())
    config |= {"problem_type": problem, "id2label": {"0": "joy", "1": "love"}}
    (folder / "config.json").write_text(json.dumps(config | {"label2id": {"joy": 0, "love": 1}}))
    return folder


def labeller(folder):
    return TextClassifier(str(folder), load_backend(configure({"device": "cpu"})))


@pytest.fixture(scope="module")
def logits(toy_classifier):
    stock = AutoModelForSequenceClassification.from_pretrained(toy_classifier)

    @torch.no_grad()
    def of(text):
        ids = [toys.CLS, *map(toys.BERT_TOKENS.index, text.split()), toys.SEP]
        return stock(torch.tensor([ids])).logits[0].numpy()

    return of


@pytest.mark.parametrize(
    ("problem", "weights"),
    [(None, [1, -1]), ("multi_label_classification", [1, 0]), ("regression", [1, 0])],
)
def test_a_labels_score_follows_the_problem_type(
    toy_classifier, logits, tmp_path, problem, weights
):
    score = labeller(retyped(toy_classifier, tmp_path / "model", problem)).scorer("Joy")
    assert score(TEXTS) == pytest.approx([logits(text) @ weights for text in TEXTS], abs=1e-4)


def test_a_regression_check_keeps_the_quantities_near(toy_bert, toy_classifier, logits, tmp_path):
    check = retyped(toy_classifier, tmp_path / "model", "regression")
    lists = load(toy_bert).augment(TEXTS, 3, check=check, seed=0)
    pairs = [(text, each) for text, found in zip(TEXTS, lists, strict=True) for each in found]
    assert pairs
    for text, each in pairs:
        assert logits(each) == pytest.approx(logits(text), rel=0.101, abs=0.101)


def test_a_long_text_is_read_whole_in_windows(toy_classifier, logits):
    halves = "a b c d e f g a b c", "g g g f f f e e e d"
    [found] = labeller(toy_classifier)([" ".join(halves)])
    assert found == pytest.approx(np.mean([logits(half) for half in halves], 0), abs=1e-4)


def test_a_guides_folder_and_its_label_may_have_colons(toy_bert, toy_classifier, tmp_path):
    folder = shutil.copytree(toy_classifier, tmp_path / ("a" if os.name == "nt" else "12:30"))
    config = json.loads((folder / "config.json").read_text())
    names = {"id2label": {"0": "NUM:date", "1": "b"}, "label2id": {"NUM:date": 0, "b": 1}}
    (folder / "config.json").write_text(json.dumps(config | names))
    write = partial(load(toy_bert).generate, length=4, steps=8, seed=0)
    assert write(guide=f"{folder}:NUM:date") == write(guide=f"{toy_classifier}:LABEL_0")
    with pytest.raises(BertganError, match="needs a label after a colon"):
        write(guide=folder)
