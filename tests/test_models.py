"""Models whose tokenisers are unusual, or do not match their weights."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

from bertgan import BertganError, Experiment, fill, generate, load, score
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from tests import toys

AMINO_ACIDS = set("ACDEFGHIKLMNPQRSTVWY")
BACKENDS = pytest.mark.parametrize("backend", ["torch", "jax"])


@pytest.fixture(scope="module")
def protein(tmp_path_factory):
    return toys.save_protein_model(tmp_path_factory.mktemp("protein"))


def test_a_protein_is_split_as_transformers_splits_it(protein):
    texts = ["MKTAYIAK", "MK TA", "MJJK", "mkT"]
    expected = AutoTokenizer.from_pretrained(protein)(texts, add_special_tokens=False).input_ids
    assert MaskedLMTokenizer(protein, 33).encode(texts) == expected


def test_a_protein_model_writes_the_twenty_residues_with_no_spaces(protein):
    samples = generate(30, model=protein, length=12, steps=5)
    assert {len(sample) for sample in samples} == {12}
    assert set("".join(samples)) == AMINO_ACIDS


@pytest.mark.parametrize(("gap", "sizes"), [("[MASK]", {1}), ("[MASK:2-3]", {2, 3})])
def test_a_gap_in_a_protein_takes_residues(protein, gap, sizes):
    fills = fill(f"MKTAYIAK{gap}RQISF", 20, model=protein)
    assert {len(each.gaps[0]) for each in fills} == sizes
    for each in fills:
        assert set(each.gaps[0]) <= AMINO_ACIDS
        assert each.text == f"MKTAYIAK{each.gaps[0]}RQISF"


@pytest.mark.parametrize("lower", [True, False])
def test_the_case_option_wins_over_tokenizer_json_as_in_transformers(toy_bert, tmp_path, lower):
    AutoTokenizer.from_pretrained(toy_bert, do_lower_case=not lower).save_pretrained(tmp_path)
    options = tmp_path / "tokenizer_config.json"
    options.write_text(json.dumps(json.loads(options.read_text()) | {"do_lower_case": lower}))
    expected = AutoTokenizer.from_pretrained(tmp_path)("A b", add_special_tokens=False).input_ids
    assert expected == [5 if lower else toys.UNK, 6]
    assert MaskedLMTokenizer(tmp_path, 12).encode(["A b"]) == [expected]


def with_a_token_too_many(source, folder):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["zebra"])
    tokenizer.save_pretrained(folder)
    return folder


MISMATCH = r"'zebra' the id \d+, and the model has only \d+ embeddings"


@BACKENDS
def test_a_token_with_no_embedding_is_refused_only_where_it_is_used(toy_bert, tmp_path, backend):
    model = load(with_a_token_too_many(toy_bert, tmp_path), backend=backend)
    for use in (
        lambda: model.fill("a zebra [MASK]"),
        lambda: model.fill("a zebra b", mask_share=0.3),
        lambda: model.generate(prefix="zebra", length=2),
        lambda: model.augment(["a zebra b"]),
    ):
        with pytest.raises(BertganError, match=MISMATCH):
            use()
    assert model.fill("a [MASK]", seed=1) == fill(
        "a [MASK]", model=toy_bert, seed=1, backend=backend
    )


@BACKENDS
def test_a_judge_refuses_a_token_that_it_has_no_embedding_for(toy_gpt2, tmp_path, backend):
    judge = str(with_a_token_too_many(toy_gpt2, tmp_path))
    with pytest.raises(BertganError, match=MISMATCH):
        score(["a zebra b", "a b c"], judge=judge, backend=backend)


@BACKENDS
def test_a_classifier_refuses_it_too(toy_bert, toy_classifier, tmp_path, backend):
    classifier = str(with_a_token_too_many(toy_classifier, tmp_path))
    with pytest.raises(BertganError, match=MISMATCH):
        load(toy_bert, backend=backend).augment(["a zebra b"], check=classifier)


def test_the_discriminator_trains_on_a_byte_level_model(toy_settings, tmp_path):
    """Its sentences have marks with no space before them, as people write."""
    model = toys.save_encoder(tmp_path / "roberta", "roberta")
    changes = {
        "model": model,
        "data": {"texts": [f"{text}." for text in toys.sentences(60)], "min_ids": 3},
        "data.max_ids": 10,
        "data.whole_words": False,
        "data.batching": "mixed",
        "training.estimator": "straight-through",
        "training.fakes": "refill",
        "training.batch_size": 8,
        "baseline.model": "none",
        "scoring.judge": "none",
    }
    result = Experiment(**toy_settings | changes).run(tmp_path / "run", progress=False)
    left_out = [row["giveaways"] for row in result.training if "giveaways" in row]
    assert len(left_out) == 6
    assert min(left_out) < 0.5
