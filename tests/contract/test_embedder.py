import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from bertgan import BertganError, score
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.adapters.models.embedder import Embedder
from bertgan.adapters.progress import silent
from tests import toys

TEXTS = ["a b c d e f", "g", "c a b"]


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
@torch.no_grad()
def test_a_vector_is_the_unit_mean_of_transformers_hidden_states(backend, kind, tmp_path):
    if kind == "bert":  # saved as sentence-transformers saves it, with no head
        toys.save_bert(tmp_path, "BertModel")
    else:
        toys.save_encoder(tmp_path, kind)
    stock, tokenizer = AutoModel.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    means = [stock(torch.tensor([tokenizer(t).input_ids]))[0][0].mean(0) for t in TEXTS]
    expected = torch.nn.functional.normalize(torch.stack(means)).numpy()
    found = Embedder(fetch(str(tmp_path)), backend, silent)(TEXTS)
    assert np.array(found) == pytest.approx(expected, abs=1e-4)


def test_a_collapsed_set_scores_far_worse_than_real_text(backend, where, toy_bert):
    texts, place = toys.sentences(600), {key: where[key] for key in ("backend", "device")}
    fresh, collapsed = (
        score(samples, texts[200:], embedder=toy_bert, **place).scores
        for samples in (texts[:200], texts[:2] * 100)
    )
    assert min(fresh["mauve/reference"], fresh["mauve_real/reference"]) > 0.8
    assert collapsed["mauve/reference"] < 0.1
    assert collapsed["frechet/reference"] > 10 * fresh["frechet/reference"]


def test_a_long_text_is_embedded_whole_in_windows(backend, toy_bert):
    stock, tokenizer = AutoModel.from_pretrained(toy_bert), AutoTokenizer.from_pretrained(toy_bert)
    thirds = ["a b c d e f g a b c d e f", "g f e d c b a g f e d c b", "c c c d d d e e e f f f g"]
    with torch.no_grad():
        mean = stock(torch.tensor(tokenizer(thirds).input_ids))[0].mean((0, 1))
    [found] = Embedder(fetch(str(toy_bert)), backend, silent)([" ".join(thirds)])
    assert found == pytest.approx((mean / mean.norm()).numpy(), abs=1e-4)


def test_sets_that_differ_only_past_the_embedders_reach_are_told_apart(toy_bert):
    start, ends = "a b c d e f g " * 2, toys.sentences(300)
    samples = [f"{start}{'g ' * 9}{end}" for end in ends[:100]]
    references = [f"{start}{'b ' * 9}{end}" for end in ends[100:]]
    assert score(samples, references, embedder=toy_bert).scores["mauve/reference"] < 0.3


def test_an_embedder_that_cannot_read_the_texts_is_refused(toy_bert):
    with pytest.raises(BertganError, match="does not know the tokens"):
        score(["x y", "y z"], toys.sentences(4), embedder=toy_bert)
