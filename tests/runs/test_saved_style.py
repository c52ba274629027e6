"""A saved generator remembers its corpus's lengths, and how the run sampled."""

import json
import shutil

import pytest

from bertgan import BertganError, Experiment, generate, load

TEXTS = ["a b c", "c b a", "d e f", "a b c d e f g"] * 3
SETTINGS = {"sampler": "ancestral", "temperature": 0.5, "top_k": 3}


@pytest.fixture(scope="module")
def saved(toy_settings, tmp_path_factory):
    changes = {
        "data": {"texts": TEXTS, "min_ids": 3, "max_ids": 10, "batching": "mixed"},
        "sampling": {"count": 2, "length": "corpus", **SETTINGS},
        "training.estimator": "mlm",
    }
    run = Experiment(**toy_settings | changes).run(tmp_path_factory.mktemp("run"), progress=False)
    return run.folder / "generator"


@pytest.fixture
def plain(saved, tmp_path):
    """The same weights, as the first release saved them."""
    return shutil.copytree(saved, tmp_path / "plain", ignore=lambda *_: ["sampling.json"])


def test_it_writes_like_the_corpus_with_no_options(saved, plain, bertgan):
    texts = generate(40, model=saved)
    assert texts == generate(40, model=plain, lengths_from=sorted(TEXTS, key=len), **SETTINGS)
    assert {len(text.split()) for text in texts} == {3, 7}
    assert load(saved).generate(40, seed=9) == texts
    assert bertgan("generate", "--model", saved, "-n", 40).out.splitlines() == texts


def test_a_prefix_counts_towards_the_remembered_length(saved):
    assert {len(text.split()) for text in generate(20, model=saved, prefix="a b c d")} == {7}


def test_an_option_wins_even_at_its_usual_value(saved, plain, bertgan):
    usual = {"sampler": "sweep", "temperature": 1.0, "top_k": 100, "length": 6}
    expected = generate(model=plain, length=6)
    assert generate(model=saved, **usual) == expected
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in usual.items()]
    assert bertgan("generate", "--model", saved, *flags).out.splitlines() == expected


def test_a_run_at_a_fixed_length_passes_on_only_the_corpus_lengths(whole):
    assert list(json.loads((whole.folder / "generator/sampling.json").read_text())) == [
        "lengths",
        "prose",
    ]


@pytest.mark.parametrize("text", ["{", '{"temperature": -1}', '{"lengths": {"0": 1}}'])
def test_a_damaged_file_is_named(plain, text):
    (plain / "sampling.json").write_text(text)
    with pytest.raises(BertganError, match=r"sampling.json is damaged"):
        generate(model=plain, length=3)
