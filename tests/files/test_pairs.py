"""Tables of prompts and answers, and their scores."""

import json
import os
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError, Reading, score_answers
from bertgan.adapters.files import corpora
from bertgan.adapters.files.pairs import read_pairs

PAIRS = [("Where, then?", "Here."), ("1", "Café")]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content, column="", prompts="q"):
    Path(name).write_text(content, "utf-8")
    return [pair[:2] for pair in read_pairs(Path(name), Reading(column), prompts)[0]]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", 'q,a\n"Where, then?",Here.\n1,Café\n', ""),
        ("a.csv", "\ufeffMy replies\n\nA;Q\nHere.; Where, then?\n;\nCafe\u0301;1\n", "a"),
        ("a.tsv", "id\tq\tanswer\n7\tWhere, then?\tHere.\n8\t1\tCafé\n", ""),
        ("a.jsonl", '{"q": "Where, then?", "a": "Here."}\n\n{"a": "Café", "q": 1}\n', "a"),
        ("a.json", '[{"q": "Where, then?", "text": "Here."}, {"text": "Café", "q": 1}]', ""),
        ("a.csv", ',q,a\n0,"Where, then?",Here.\n1,1,Café\n', ""),
        ("a.csv", 'q,text,answer\n"Where, then?",no,Here.\n,,\n1,no,Café\n', ""),
        ("a.json", '{"x7": {"q": "Where, then?", "a": "Here."}, "8": {"q": 1, "a": "Café"}}', ""),
        ("a.json", '{"q": {"0": "Where, then?", "1": 1}, "a": {"0": "Here.", "1": "Café"}}', ""),
    ],
)
def test_a_table_gives_the_same_pairs_however_it_was_saved(name, content, column):
    assert read(name, content, column) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        (
            "a.csv",
            "question,a\nWhy?,So.\n",
            "a",
            "no column 'q', but 'question', 'a'.*prompt_column",
        ),
        ("a.csv", "question,a\nWhy?,So.\n", "", "no column 'q'.*prompt_column"),
        ("a.csv", "q,a,b\nWhy?,So.,1\n", "", "no column 'answer', but 'q', 'a', 'b'"),
        ("a.csv", "q,hint1,hint2\nWhy?,So.,1\n", "", "no column 'answer'"),
        ("a.csv", "q,ref0,ref1\nWhy?,,\n", "", "line 2, has an empty answer"),
        ("a.json", '{"1": {"q": "a", "a": "b"}, "1": {"q": "c", "a": "d"}}', "", "the same key"),
        ("a.csv", "q,a\nWhy?,So.\nHow?, \n", "", "line 3, has an empty answer"),
        ("a.csv", "q,a\n,So.\n", "a", "line 2, has an empty prompt"),
        ("a.jsonl", '{"q": "Why?", "a": ["So."]}', "", "line 1, has .* in place of a text"),
        ("a.csv", "q,a\nWhy?,So.\n", "Q", "both in 'q'"),
        ("a.csv", "q,a,q\nWhy?,So.,How?\n", "a", "two columns 'q'"),
        ("a.txt", "Why? So.\n", "", "not a table"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(name, content, column, message):
    with pytest.raises(BertganError, match=message):
        read(name, content, column)


@pytest.mark.parametrize(
    ("header", "column"),
    [("ref0,ref1,ref2", ""), ("Reference 1,Reference 2,Reference 3", ""), ("f1,f2,f3", "f")],
)
def test_numbered_columns_each_hold_an_answer(header, column):
    found = read("a.csv", f"id,q,{header}\n1,a,b,c,d\n2,e,,f\n", column)
    assert found == [("a", "b"), ("a", "c"), ("a", "d"), ("e", "f")]


@pytest.mark.parametrize("column", ["", "a"])
def test_a_json_number_is_the_text_that_the_file_has(column):
    content = '{"q": 1.0, "a": 2.50}\n{"q": "Is it?", "a": true}\n{"q": 7, "a": 1e400}'
    assert read("a.jsonl", content, column) == [("1.0", "2.50"), ("Is it?", "true"), ("7", "1e400")]


@pytest.mark.parametrize("index", [[7, 3], pd.RangeIndex(5, 7, name="id"), [["x", "y"], [1, 2]]])
def test_a_stored_pandas_index_is_not_a_column_of_answers(index):
    answers = np.array([0.1, 2.5], "float32")
    pd.DataFrame({"q": ["a", "b"], "a": answers}, index=index).to_parquet("a.parquet")
    pairs, _ = read_pairs(Path("a.parquet"), Reading(), "q")
    assert [pair[:2] for pair in pairs] == [("a", "0.1"), ("b", "2.5")]


def test_white_space_within_a_prompt_or_an_answer_is_kept():
    Path("a.csv").write_bytes(b'q,a\r\n" x  =\ty","1. Go\r\n\r\n  2. Stop\r\n"\r\n')
    [pair], _ = read_pairs(Path("a.csv"), Reading(), "q")
    assert pair[:2] == ("x  =\ty", "1. Go\n\n  2. Stop")


ANSWERS = {"one": "The cat sat on the mat.", "two": "A dog ran in the park today."}
REFERENCES = [
    ("two", "A dog ran in the big park."),
    ("one", "the cat sat on a mat."),
    ("one", "A cat is on the mat."),
]


@pytest.mark.parametrize("cased", [False, True])
def test_each_answer_is_scored_against_its_own_prompts_references(cased):
    streams = [["the cat sat on a mat.", REFERENCES[0][1]], ["A cat is on the mat.", None]]
    found = score_answers([*ANSWERS.items(), ("one", ANSWERS["one"])], REFERENCES, cased=cased)
    metrics = {"sacrebleu": sacrebleu.BLEU(not cased), "chrf": sacrebleu.CHRF(lowercase=not cased)}
    for name, metric in metrics.items():
        expected = metric.corpus_score(list(ANSWERS.values()), streams).score
        assert found.scores[f"{name}/reference"] == pytest.approx(expected)
        assert found.signatures[f"{name}/reference"] == str(metric.get_signature())


def figures(answers, references, **options):
    found = score_answers(answers, references, **options).scores
    return pytest.approx([found["sacrebleu/reference"], found["chrf/reference"]])


def by_sacrebleu(answers, references, cased=True):
    streams = list(zip_longest(*references))
    metrics = sacrebleu.BLEU(not cased), sacrebleu.CHRF(lowercase=not cased)
    return [metric.corpus_score(answers, streams).score for metric in metrics]


TEXTS = st.lists(st.sampled_from(["a", "A", "ab", "ba", "b.", "\n"]), min_size=4, max_size=7).map(
    lambda words: f"a b {' '.join(words)} a b"
)


@given(
    st.lists(
        st.tuples(st.sampled_from("xy"), TEXTS | st.text("ab", max_size=3)), min_size=1, unique=True
    ),
    st.fixed_dictionaries({label: st.lists(TEXTS, min_size=1) for label in "xy"}),
    st.booleans(),
)
def test_many_answers_to_a_label_get_sacrebleus_figures(answers, known, cased):
    references = [(label, text) for label, texts in known.items() for text in texts]
    expected = by_sacrebleu([a for _, a in answers], [known[label] for label, _ in answers], cased)
    assert figures(answers, references, cased=cased) == expected


def test_a_labels_references_take_no_more_memory_for_more_answers():
    texts = [f"my card number {n} was lost on day {n * n}" for n in range(340)]
    references, peaks = [("lost", text) for text in texts[40:]], []
    for count in 2, 2, 40:  # the first call fills caches
        tracemalloc.start()
        score_answers([("lost", text) for text in texts[:count]], references)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Yes", "Yes"),
        ("In Lima.", "In Lima."),
        ("It\u2019s the \u201cPlus\u201d plan", 'It\'s the "Plus" plan'),
        ('"Plus"', "\u201cPlus\u201d"),
        ("'=SUM(A1)", "=SUM(A1)"),
    ],
)
def test_perfect_answers_score_100(ours, theirs):
    assert (
        figures([("q", ours)], [("q", theirs), ("q", "Or a longer one, like this.")]) == [100] * 2
    )


def test_a_warning_and_the_signature_tell_of_short_references_and_curly_quotes():
    found = score_answers([("q", "No")], [("q", "Don\u2019t")])
    assert re.search(r"\|eff:yes\|.*\|quotes:straight$", found.signatures["sacrebleu/reference"])
    assert "Go by chrf/reference" in found.warnings[0]


def test_case_counts_where_the_references_have_capitals():
    lower, cased = "i met anna in lima on monday.", "I met Anna in Lima on Monday."
    assert figures([("q", lower)], [("q", cased)]) == by_sacrebleu([lower], [[cased]])
    assert figures([("q", lower)], [("q", cased)], cased=False) == [100, 100]
    assert figures([("q", cased)], [("q", lower)]) == [100, 100]


def test_the_command_ignores_case_for_a_benchmark_that_does(bertgan, monkeypatch):
    Path("real.csv").write_text("q,a\nx,I met Anna in Lima.\n")
    Path("ours.csv").write_text("q,a\nx,i met anna in lima.\n")

    def case(*flags):
        done = bertgan(
            "score", "ours.csv", "--ref", "real.csv", "--prompt-column", "q", "--json", *flags
        )
        return json.loads(done.out)["signatures"]["sacrebleu/real"].split("|")[1]

    assert (case(), case("--no-cased")) == ("case:mixed", "case:lc")
    published = corpora._Published("", corpora.checksum(Path("real.csv")))
    monkeypatch.setitem(corpora._PUBLISHED, "e2e-test", published)
    assert (case(), case("--cased")) == ("case:lc", "case:mixed")


def test_prompts_match_whatever_their_spacing_unless_that_tells_them_apart():
    references = [("Where is it?", "a b c d"), ("Don't", "e f g h")]
    references += [("add 1 23", "it is 24 ."), ("add 12 3", "the sum is 15")]
    asked = ["where is  it ?", "Do n't", "add 1 23", "add 12 3"]
    answers = [text for _, text in references]
    assert figures(zip(asked, answers, strict=True), references) == [100, 100]
    swapped = [("add 1 23", "the sum is 15")]
    assert figures(swapped, references) == by_sacrebleu(["the sum is 15"], [["it is 24 ."]])


def test_an_empty_answer_counts_against_the_system_and_answer_is_the_column_scored(bertgan):
    real, ours = ["a b c d e", "f g h i j", "k l m n o"], ["a b c d e", "", "k l m n x"]
    for name, texts in ("real", real), ("ours", ours):
        rows = "".join(f"{n},the same long passage,{text}\n" for n, text in enumerate(texts))
        Path(f"{name}.csv").write_text(f"q,text,answer\n{rows}")
    command = "score", "ours.csv", "--ref", "real.csv", "--prompt-column", "q"
    done, expected = bertgan(*command, "--json"), by_sacrebleu(ours, [[text] for text in real])
    assert list(json.loads(done.out)["scores"].values()) == pytest.approx(expected)
    assert "1 of the 3 answers are empty" in done.err
    assert figures(enumerate([ours[0], np.nan, ours[2]]), enumerate(real)) == expected
    assert "--ref-column in place of --column" in bertgan(*command, "--column", "text").err
    with pytest.raises(BertganError, match=r"reference\[1\] has an empty answer"):
        score_answers(enumerate(real), enumerate(ours))


def test_text_without_spaces_is_scored_by_its_characters():
    found = score_answers([("天气", "今天天气很好呀")], [("天气", "今天天气很好啊")])
    # Of 7 characters the last differs: (6/7 · 5/6 · 4/5 · 3/4) ** (1/4).
    assert found.scores["sacrebleu/reference"] == pytest.approx(100 * (3 / 7) ** 0.25)


def test_the_command_scores_files_and_refuses_a_prompt_with_no_reference(bertgan):
    Path("real.csv").write_text("q,reply\n" + "".join(f"{p},{a}\n" for p, a in REFERENCES))
    Path("ours.csv").write_text(f"q,answer\ntwo,{REFERENCES[0][1]}\n")
    command = "score", "ours.csv", "--ref", "real.csv", "--prompt-column", "q"
    done = bertgan(*command, "--json")
    assert json.loads(done.out)["scores"] == pytest.approx(
        {"sacrebleu/real": 100, "chrf/real": 100}
    )
    assert "1 of the 2 prompts in real have no answer" in done.err
    assert bertgan(*command, "--judge", "gpt2").status == 2
    Path("ours.csv").write_text("q,answer\ntwo,A dog.\nthree,A bird.\n")
    done = bertgan(*command)
    assert done.status == 2
    assert "line 3, has a prompt with no reference in real: 'three'" in done.err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="This system has no named pipes")
def test_a_pipe_is_read_once():
    os.mkfifo(pipe := Path("a.csv"))
    content = 'q,a\n"Where, then?",Here.\n1,Café\n'
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_text, content, "utf-8")
        assert [pair[:2] for pair in read_pairs(pipe, Reading(), "q")[0]] == PAIRS


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("A red door.", 100), ("The door.", 100 / 1.5), ("It is RED.", 50 / 1.5), ("colour", 0)],
)
def test_coverage_counts_a_prompts_word_by_the_share_of_references_that_keep_it(answer, expected):
    prompt = "thing: door; colour: red"
    references = [(prompt, "The door is red."), (prompt, "The door is crimson.")]
    scores = score_answers([(prompt, answer)], references).scores
    assert scores["coverage/reference"] == pytest.approx(expected)
