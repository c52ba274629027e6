import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from bertgan import score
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
