import json

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification

from bertgan import score, score_each
from bertgan.backends.torch import TorchBackend
from bertgan.bootstrap import load_backend
from bertgan.config import configure
from tests import toys
from tests.toys import CLS, MASK, SEP

TEXTS = ["a b c", "g", "e e d a"]
ROWS = [[CLS, *map(toys.BERT_TOKENS.index, text.split()), SEP] for text in TEXTS]


@torch.no_grad()
def test_pseudo_perplexity_masks_each_token_alone(toy_bert):
    stock = AutoModelForMaskedLM.from_pretrained(toy_bert)

    def loss(row, site):
        logits = stock(torch.tensor([[*row[:site], MASK, *row[site + 1 :]]])).logits[0, site]
        return -logits.log_softmax(-1)[row[site]].item()

    expected = [np.exp(np.mean([loss(row, n) for n in range(1, len(row) - 1)])) for row in ROWS]
    *found, empty, long = score_each([*TEXTS, "", "a b " * 20], judge=toy_bert)
    assert [each["pseudo_perplexity"] for each in found] == pytest.approx(expected, rel=1e-4)
    assert empty == {"pseudo_perplexity": None}
    assert long["pseudo_perplexity"] > 1


def test_a_masked_judge_is_float32_where_sampling_would_be_bfloat16(toy_bert, monkeypatch):
    def as_on_a_gpu(self, device, precision, training):
        start(self, device, "bfloat16" if precision == "auto" else precision, training)

    expected, start = score_each(TEXTS, judge=toy_bert), TorchBackend.__init__
    monkeypatch.setattr(TorchBackend, "__init__", as_on_a_gpu)
    assert score_each(TEXTS, judge=toy_bert) == expected


def test_each_perplexity_is_that_of_the_text_alone(toy_gpt2):
    expected = [score([text], judge=toy_gpt2).scores["perplexity"] for text in TEXTS]
    found = [each["perplexity"] for each in score_each(TEXTS, judge=toy_gpt2)]
    assert found == pytest.approx(expected, rel=1e-4)


@torch.no_grad()
def test_the_command_prints_a_line_for_each_text(bertgan, toy_bert, toy_gpt2, tmp_path):
    folder, file = toys.save_bert(tmp_path / "critic"), tmp_path / "texts.txt"
    head = np.linspace(-1, 1, 16, dtype=np.float32)
    load_backend(configure({"device": "cpu"})).discriminator(toy_bert, head).save(folder)
    stock = AutoModelForSequenceClassification.from_pretrained(folder)
    expected = [stock(torch.tensor([row])).logits.sigmoid().item() for row in ROWS]
    file.write_text("\n".join([*TEXTS, "=a"]))
    arguments = "score", file, "--each", "--discriminator", folder, "--judge", toy_gpt2

    *lines, formula = [line.split("\t") for line in bertgan(*arguments).out.splitlines()]
    assert [float(line[0]) for line in lines] == pytest.approx(expected, abs=1e-4)
    assert [line[2] for line in [*lines, formula]] == [*TEXTS, "'=a"]
    last = json.loads(bertgan(*arguments, "--json").out.splitlines()[-1])
    assert (list(last), last["text"]) == (["text", "probability_real", "perplexity"], "=a")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--each", "give a judge, a discriminator or both"),
        ("--discriminator x", "Add --each"),
        ("--each --judge x --ref starter", "takes no --ref"),
    ],
)
def test_a_wrong_mix_of_options_is_refused(bertgan, arguments, message):
    done = bertgan("score", "examples/english.txt", *arguments.split())
    assert done.status == 2
    assert message in done.err


def test_a_text_of_unknown_tokens_has_no_figure_and_a_reason(bertgan, toy_bert, toy_gpt, tmp_path):
    folder, file = toys.save_bert(tmp_path / "critic"), tmp_path / "texts.txt"
    head = np.linspace(-1, 1, 16, dtype=np.float32)
    load_backend(configure({"device": "cpu"})).discriminator(toy_bert, head).save(folder)
    file.write_text("a b c\n🙂 🙂 🙂 🙂 🙂 🙂\na 🙂 🙂 🙂 b\n", "utf-8")
    for judge in toy_bert, toy_gpt:
        done = bertgan(
            "score", file, "--each", "--json", "--judge", judge, "--discriminator", folder
        )
        rows = [list(json.loads(line).values()) for line in done.out.splitlines()]
        assert [row.count(None) for row in rows] == [0, 2, 2]
        assert "2 of 3 texts (number 2, 3)" in done.err
        assert "unknown" in done.err


@torch.no_grad()
def test_unknown_tokens_are_context_and_are_not_scored(toy_bert, toy_gpt):
    a, b = map(toys.BERT_TOKENS.index, "ab")
    rows = torch.tensor([[CLS, MASK, toys.UNK, b, SEP], [CLS, a, toys.UNK, MASK, SEP]])
    found = AutoModelForMaskedLM.from_pretrained(toy_bert)(rows).logits.log_softmax(-1)
    [each] = score_each(["a 🙂 b"], judge=toy_bert)
    expected = (-(found[0, 1, a] + found[1, 3, b]) / 2).exp().item()
    assert each["pseudo_perplexity"] == pytest.approx(expected, rel=1e-4)

    plain, mixed = (score(t, judge=toy_gpt) for t in (["a b c"], ["a b c 🙂", "🙂 🙂 🙂 🙂"]))
    assert mixed.scores["perplexity"] == pytest.approx(plain.scores["perplexity"], rel=1e-4)
    assert "leaves out 1 of 2 samples" in mixed.warnings[-1]
