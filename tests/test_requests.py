"""Python, the command line and ``sampling.json`` share each option's check and default."""

import copy
import inspect
import json
import pickle
import shutil

import numpy as np
import pytest
from transformers import AutoModelForMaskedLM, AutoTokenizer

from bertgan import (
    BertganError,
    MaskedLM,
    Reading,
    answer,
    augment_file,
    compare,
    generate,
    load,
    read_texts,
    score,
    write_scores,
    write_sheet,
)


@pytest.fixture
def remembering(toy_bert, tmp_path):
    def model(**options):
        shutil.copytree(toy_bert, tmp_path / "model", dirs_exist_ok=True)
        (tmp_path / "model/sampling.json").write_text(json.dumps(options))
        return tmp_path / "model"

    return model


def test_top_p_does_the_same_by_every_way_in(toy_bert, bertgan, remembering):
    options = {"length": 6, "sampler": "ancestral"}
    greedy = generate(model=toy_bert, top_k=1, **options)
    assert greedy != generate(model=toy_bert, **options)
    assert generate(model=toy_bert, top_p=1e-6, **options) == greedy
    assert generate(model=remembering(top_p=1e-6), **options) == greedy
    flags = "--length=6", "--sampler=ancestral", "--top-p=1e-6"
    assert bertgan("generate", "--model", toy_bert, *flags).out.splitlines() == greedy


def test_a_bad_top_p_gets_the_same_reason_by_every_way_in(toy_bert, bertgan, remembering):
    reason = "it should be less than or equal to 1"
    with pytest.raises(BertganError, match=f"^top_p is 2: {reason}"):
        generate(model=toy_bert, top_p=2)
    with pytest.raises(BertganError, match=f"sampling.json is damaged .top_p is 2: {reason}"):
        generate(model=remembering(top_p=2))
    done = bertgan("generate", "--model", toy_bert, "--top-p", 2)
    assert (done.status, done.err) == (2, f"Error: --top-p is '2': {reason}.\n")


def test_an_option_shows_in_the_signature_and_the_help(bertgan):
    for function in generate, MaskedLM.generate:
        assert inspect.signature(function).parameters["top_p"].default == 1
        assert ":param top_p: " in function.__doc__
    assert "--top-p P" in bertgan("generate", "--help").out
    with pytest.raises(TypeError, match="topp"):
        generate(topp=0.5)


def test_include_is_left_out_of_the_help_of_answer_and_is_refused(bertgan, toy_bert):
    for function in answer, MaskedLM.answer:
        assert ":param include:" not in function.__doc__
    assert "--include" not in bertgan("answer", "--help").out
    assert "--include" in bertgan("generate", "--help").out
    reason = "include does not work with answers. Put the word in the prompt."
    with pytest.raises(BertganError, match=reason):
        answer("a", model=toy_bert, include="b")
    done = bertgan("answer", "a", "--model", toy_bert, "--include", "b")
    assert (done.status, done.err) == (2, f"Error: --{reason}\n")


def test_numpy_numbers_count_as_pythons(toy_bert):
    def texts(whole, real):
        return load(toy_bert).generate(
            whole(2),
            length=(whole(3), whole(5)),
            seed=whole(1),
            temperature=real(0.5),
            guide=lambda texts: np.array([text.count("a") for text in texts]),
            strength=whole(2),
            candidates=whole(2),
        )

    assert texts(np.int64, np.float32) == texts(int, float)


@pytest.mark.parametrize(
    "options",
    [{"prefix": ["a", "b"]}, {"include": [1]}, {"guide": 3}, {"spaced": "very"}, {"seed": 1.5}],
)
def test_a_value_of_the_wrong_kind_is_refused_by_name(options):
    with pytest.raises(BertganError, match=f"^{next(iter(options))} is "):
        generate(model="never/loaded", **options)


def test_each_text_is_streamed_before_the_later_ones_are_drawn(toy_bert):
    events = []
    texts = load(toy_bert).generate(
        3, length=3, batch_size=1, stream=events.append, progress=lambda *_: events.append(None)
    )
    assert [each for each in events if each] == texts
    assert events[events.index(texts[0]) + 1] is None


def test_a_loaded_model_can_be_copied_and_pickled(toy_bert):
    model = load(toy_bert, device="cpu")
    for other in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert other.generate(seed=1, length=4) == model.generate(seed=1, length=4)
    tokenizer = AutoTokenizer.from_pretrained(toy_bert)
    in_memory = load(AutoModelForMaskedLM.from_pretrained(toy_bert), tokenizer=tokenizer)
    with pytest.raises(BertganError, match="save_pretrained"):
        pickle.dumps(in_memory)


@pytest.mark.parametrize("command", [["score", "a.csv"], ["augment", "a.csv"], ["run"]])
def test_an_option_that_is_given_twice_is_refused(bertgan, command):
    done = bertgan(*command, "--column", "a", "--column=b")
    assert (done.status, done.err) == (2, "Error: --column is given 2 times. Give it once.\n")


def test_too_many_variants_are_refused_at_once(bertgan):
    done = bertgan("augment", "unread.txt", "-n", 10**9)
    assert done.status == 2
    assert "--count is '1000000000': it should be less than or equal to 10000" in done.err


def test_a_file_with_no_variant_fails_and_a_long_shortfall_is_told_briefly(
    toy_bert, bertgan, tmp_path, caplog
):
    file, out = tmp_path / "in.csv", tmp_path / "out.csv"
    file.write_text("id,note\n" + "1,42!\n" * 500)
    done = bertgan("augment", file, "--column", "note", "--model", toy_bert, "--out", out)
    assert (done.status, out.exists()) == (2, False)
    assert "nothing was written" in done.err
    file.write_text(file.read_text() + "2,b c d e\n")
    assert augment_file(file, out, reading=Reading(column="note"), model=toy_bert).variants == 1
    assert "500 of 501 texts" in caplog.text
    assert len(caplog.text) < 600


def test_a_file_may_stand_for_a_list_of_texts(toy_bert, tmp_path):
    (file := tmp_path / "words.txt").write_text("g\n")
    model = load(toy_bert)
    assert model.fill("a [MASK]", words=file)[0].text == "a g"
    assert [len(text.split()) for text in model.generate(2, lengths_from=file)] == [1, 1]


def test_a_least_log_probability_may_be_minus_infinity(toy_bert):
    model = load(toy_bert)
    assert len(model.fill("a [MASK]", 3, min_log_prob=-np.inf)) == 3
    with pytest.raises(BertganError, match="min_log_prob is nan"):
        model.fill("a [MASK]", min_log_prob=np.nan)


def test_a_column_may_be_a_number_or_none(tmp_path):
    (file := tmp_path / "a.csv").write_text("id,text\n1,good\n")
    assert read_texts(file, column=None) == ["good"]
    assert read_texts(file, column=2, format="csv-no-header") == ["text", "good"]


def test_a_lone_metric_and_an_empty_sheet_are_refused(tmp_path):
    with pytest.raises(BertganError, match=r"metrics is .* list"):
        score(["a b"], metrics=object())
    with pytest.raises(BertganError, match="count is -1"):
        write_sheet({"a": ["a b", "c d"]}, tmp_path, -1)


def test_sets_may_be_named_by_numbers(tmp_path):
    sets = {0.7: ["a b", "a c"], 1.0: ["a b", "c d"]}
    write_scores(compare(sets), tmp_path)
    write_sheet(sets, tmp_path)
    assert all("0.7" in (tmp_path / n).read_text("utf-8") for n in ("tables/bleu.csv", "key.csv"))


def test_a_broken_character_is_named(toy_bert):
    model, broken = load(toy_bert), "a b \ud83d"
    for call in (
        model.augment,
        lambda t: model.fill(f"{t} [MASK]"),
        lambda t: model.generate(prefix=t),
    ):
        with pytest.raises(BertganError, match="broken character"):
            call(broken)
