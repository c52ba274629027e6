import math

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bertgan import BertganError
from bertgan.adapters.progress import silent
from bertgan.domain.noise import Stream, gumbel
from bertgan.services.metrics import find_judge, judged
from tests import stock, toys


@pytest.fixture(params=["toy_gpt", "toy_gpt2"])
def folder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def perplexity(backend):
    def build(judge):
        [metric] = judged(find_judge(str(judge)), lambda: backend, False, silent)
        return metric

    return build


def test_cached_sampling_draws_what_whole_passes_of_the_stock_model_would(backend, folder):
    keys = Stream(0).keys(np.arange(20)[:, None], np.arange(12))
    ours = backend.causal(folder).sample(3, keys, top_k=5, temperature=1.5)
    model, ids = AutoModelForCausalLM.from_pretrained(folder), torch.full((20, 1), 3)
    for key in keys.T:
        logits, tokens = model(ids).logits[:, -1].detach().topk(5)
        scores = logits / 1.5 + torch.tensor(gumbel(key[:, None], tokens.int().numpy()))
        ids = torch.cat([ids, tokens.gather(1, scores.argmax(1, keepdim=True))], 1)
    assert ours.tolist() == ids[:, 1:].tolist()


def test_both_means_match_the_stock_models_loss(perplexity, toy_gpt2):
    texts, tokenizer = ["a b c", "g f e d c b a"], AutoTokenizer.from_pretrained(toy_gpt2)
    rows = [[tokenizer.bos_token_id, *tokenizer.encode(text)] for text in texts]
    first, second = (math.exp(np.mean(stock.losses(toy_gpt2, row))) for row in rows)
    scores = perplexity(toy_gpt2).measure(texts)
    assert scores.values == pytest.approx(
        {"perplexity": (first + second) / 2, "perplexity_geometric": math.sqrt(first * second)},
        rel=1e-4,
    )
    assert scores.signatures.keys() == scores.values.keys()


@pytest.mark.parametrize("neighbours", [1, 7, 300])
def test_a_line_scores_the_same_among_any_neighbours(perplexity, folder, neighbours):
    metric, others = perplexity(folder), [*toys.sentences(neighbours), "a b " * 7]
    [alone] = metric.log_perplexities(["c a f e"])
    among = metric.log_perplexities([*others, "c a f e", *others])[len(others)]
    assert math.exp(among) == pytest.approx(math.exp(alone), rel=1e-4)


def test_a_one_word_line_is_scored_after_a_start_token(perplexity, toy_gpt2):
    scores = perplexity(toy_gpt2).measure(["a"])
    assert scores.values["perplexity"] == pytest.approx(stock.perplexity(toy_gpt2, ["a"]), 1e-4)
    assert scores.warnings == []


def test_without_a_start_token_what_cannot_be_scored_is_counted(perplexity, toy_gpt):
    metric = perplexity(toy_gpt)
    scores = metric.measure(["a", "a b c", ""])
    assert scores.values == pytest.approx(metric.measure(["a b c"]).values)
    assert "leaves out 2 of 3" in scores.warnings[0]
    assert metric.measure(["a"]).values == {"perplexity": None, "perplexity_geometric": None}


def test_every_token_of_a_2000_token_line_is_scored_once(perplexity, toy_gpt):
    # The line repeats every 8 tokens, so all windows of 16 that overlap by half are alike.
    period = "a b c d e f g a "
    losses = stock.losses(toy_gpt, AutoTokenizer.from_pretrained(toy_gpt).encode(period * 2))
    expected = (sum(losses) + 248 * sum(losses[-8:])) / 1999
    assert perplexity(toy_gpt).log_perplexities([period * 250]) == pytest.approx([expected], 1e-4)


def test_an_encoder_is_refused_as_a_judge(backend, toy_bert):
    with pytest.raises(BertganError, match="causal model"):
        backend.causal(toy_bert)
