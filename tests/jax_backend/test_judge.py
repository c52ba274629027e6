import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from bertgan.backends.jax import JaxBackend, causal
from bertgan.ports.text import Batch


@pytest.mark.parametrize("words", [1, 5, 1000])
@torch.no_grad()
def test_a_vocabulary_read_in_pieces_counts_each_word_once(monkeypatch, toy_gpt2, words):
    monkeypatch.setattr(causal, "_WORDS_IN_CACHE", words)
    ids = torch.tensor([[1, 4, 2, 6], [3, 0, 5, 5]])
    stock = AutoModelForCausalLM.from_pretrained(toy_gpt2)(ids).logits.log_softmax(-1)
    assert stock.shape[-1] % 5
    judge = JaxBackend("cpu", "float32").causal(toy_gpt2)
    found = judge.log_probs(Batch(ids.numpy(), np.array([4, 4])))
    assert found == pytest.approx(stock.gather(-1, ids[:, 1:, None])[..., 0].numpy(), abs=1e-5)
