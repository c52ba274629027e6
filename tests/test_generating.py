import json
import re

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from bertgan import BertganError, fill, generate
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.domain import filling
from bertgan.domain.text import gaps
from tests.processes import start


def test_lengths_come_from_a_range_or_from_texts_at_any_batch_size(toy_bert):
    def samples(**options):
        return generate(40, model=toy_bert, precision="float32", **options)

    ranged = samples(length=(2, 5))
    assert {len(sample.split()) for sample in ranged} == {2, 3, 4, 5}
    assert samples(length=(2, 5), batch_size=3) == ranged
    assert {len(sample.split()) for sample in samples(lengths_from=["a b", "c " * 9])} == {2, 9}


@pytest.mark.parametrize("prefix", ["Zoë didn't go to", "The US army,"])
def test_a_prefix_is_kept_to_the_letter_and_steers_what_follows(bert_tiny, prefix):
    options = {"model": bert_tiny, "prefix": prefix, "precision": "float32"}
    samples = generate(8, length=4, **options)
    assert all(sample.startswith(prefix) and sample != prefix for sample in samples)
    tokenizer = AutoTokenizer.from_pretrained(bert_tiny)
    ids = tokenizer.encode(f"{prefix} [MASK]", return_tensors="pt")
    likeliest = AutoModelForMaskedLM.from_pretrained(bert_tiny)(ids).logits[0, -2].argmax()
    [greedy] = generate(1, length=1, top_k=1, prose=False, **options)
    assert greedy.removeprefix(prefix).strip() == tokenizer.decode([likeliest])


def test_the_spaced_form_differs_only_in_spaces(bert_tiny):
    plain, spaced = (generate(8, model=bert_tiny, spaced=each) for each in (False, True))
    assert " ." in "".join(spaced)
    assert " ." not in "".join(plain)
    assert "".join(plain).replace(" ", "") == "".join(spaced).replace(" ", "")


@pytest.mark.slow
def test_head_ends_an_endless_generate_quietly(toy_bert):
    process = start("generate", "--model", toy_bert, "--length=3", "-n", 10**9)
    assert len(process.stdout.readline().split()) == 3
    process.stdout.close()
    assert "Error" not in process.stderr.read()
    assert process.wait() in (0, 1)
    process.stderr.close()


@pytest.mark.parametrize(
    "name",
    [
        "google/bert_uncased_L-2_H-128_A-2",
        pytest.param("FacebookAI/roberta-base", marks=pytest.mark.slow),
    ],
)
def test_gaps_are_filled_and_no_other_character_changes(bertgan, name):
    done = bertgan("fill", "Zoë bought [MASK] [MASK] in Köln.", "--model", name, "-n", 4)
    lines = done.out.splitlines()
    assert len(lines) == 4
    assert all(re.fullmatch(r"Zoë bought [^\s\[<]+ [^\s\[<]+ in Köln\.", line) for line in lines)


def test_the_model_sees_what_its_own_tokeniser_would_give_it(toy_encoder):
    tokenizer = MaskedLMTokenizer(toy_encoder, fetch(str(toy_encoder)).config["vocab_size"])
    template = filling.template(tokenizer, gaps.marked("a [MASK:2]. b [MASK] c"), (0, 0))
    expected = AutoTokenizer.from_pretrained(toy_encoder).encode("a d e. b f c")
    for site in 2, 3, 6:
        expected[site] = tokenizer.vocabulary.mask
    assert template.row.ids == expected


@torch.no_grad()
def test_one_gap_follows_the_models_distribution(toy_bert):
    ids = AutoTokenizer.from_pretrained(toy_bert).encode("a [MASK] b", return_tensors="pt")
    log_probs = AutoModelForMaskedLM.from_pretrained(toy_bert)(ids).logits[0, 2].log_softmax(-1)
    fills = fill(["a [MASK] b"] * 2000, model=toy_bert, batch_size=1000, precision="float32")
    for word, log_prob, share in zip(
        "abcdefg", log_probs[5:], log_probs[5:].softmax(0), strict=True
    ):
        drawn = [each.log_prob for each in fills if each.gaps == (word,)]
        assert len(drawn) / 2000 == pytest.approx(share.item(), abs=0.04)
        assert drawn == pytest.approx([log_prob.item()] * len(drawn), abs=1e-4)


def test_a_fill_does_not_depend_on_its_batch(toy_bert):
    texts = ["[MASK:7] a [MASK]", "b [MASK]", "no gap", "[mask] c [MASK][MASK]"]
    one, many = (fill(texts, 3, model=toy_bert, batch_size=n, precision="float32") for n in (1, 9))
    assert [each.text for each in one] == [each.text for each in many]
    assert [[len(gap.split()) for gap in each.gaps] for each in one[::3]] == [
        [7, 1],
        [1],
        [],
        [1, 2],
    ]


def test_a_gap_in_a_word_takes_a_piece_and_a_gap_after_a_space_does_not(bert_tiny):
    pieces = AutoTokenizer.from_pretrained(bert_tiny).get_vocab()
    for each in fill("She was walk[MASK] to the [MASK]", 20, model=bert_tiny, top_k=9999):
        assert f"##{each.gaps[0]}" in pieces
        assert each.gaps[1] in pieces


def test_a_word_list_and_a_threshold(bert_tiny, caplog):
    def fills(**options):
        words = ["Tea", "water", "zzyzxq"]
        return fill("I drank [MASK] and [MASK].", 4, model=bert_tiny, words=words, **options)

    every = fills()
    assert {gap for each in every for gap in each.gaps} == {"Tea", "water"}
    assert "1 words of the list cannot be drawn" in caplog.text
    best = max(each.log_prob for each in every)
    assert fills(min_log_prob=best) == [each for each in every if each.log_prob == best] != every
    assert "fills are left out" in caplog.text


def test_a_file_is_augmented_line_for_line(bertgan, bert_tiny, tmp_path):
    lines = ["  The soup,\tsadly, was cold!", "", "We left  early."]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    options = "--model", bert_tiny, "--mask-share", 0.4, "-n", 2, "--json"
    done = bertgan("fill", "--file", tmp_path / "a.txt", *options)
    fills = list(map(json.loads, done.out.splitlines()))
    assert [(each["source"], len(each["gaps"])) for each in fills[::2]] == [(0, 2), (1, 0), (2, 1)]
    for each in fills:
        assert re.sub(r"\w+", "w", each["text"]) == re.sub(r"\w+", "w", lines[each["source"]])
    assert fills[0]["text"] != fills[1]["text"]


def test_remote_code_is_never_run(toy_bert, tmp_path):
    for path in toy_bert.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.C", "AutoModelForMaskedLM": "own.M"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(BertganError, match="its own code"):
        generate(model=tmp_path, length=3)
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_refused(toy_bert, tmp_path):
    (tmp_path / "config.json").write_bytes((toy_bert / "config.json").read_bytes())
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(BertganError, match="pickled weights are not read"):
        generate(model=tmp_path)
