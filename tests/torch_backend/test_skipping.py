"""What a discriminator skips on a CPU changes nothing that it learns."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from bertgan.backends.torch.skipping import for_start_tokens
from bertgan.backends.torch.training import keyed_dropout
from bertgan.huggingface.families import family_of


def learn(model, ids, present):
    """The logits and every weight's gradient, and the arithmetic that they took."""
    with keyed_dropout(model, 3), FlopCounterMode(display=False) as counter:
        logits = model(ids, present).logits
        slopes = torch.autograd.grad(logits.square().sum(), list(model.parameters()))
    return [logits, *slopes], counter.get_total_flops()


@pytest.mark.parametrize("texts", [["a b c d e f", "g a"], ["a b c", "d e f"]])
def test_logits_and_gradients_are_those_of_transformers_for_less_work(toy_encoder, texts):
    model = AutoModelForSequenceClassification.from_pretrained(toy_encoder, num_labels=1)
    if not (family := family_of(model.config.to_dict())):
        pytest.skip("This model runs whole")
    batch = AutoTokenizer.from_pretrained(toy_encoder)(texts, padding=True, return_tensors="pt")
    ids, present = batch.input_ids, batch.attention_mask.bool()
    model.double()  # so that the order of a sum does not show
    with for_start_tokens(model.base_model, family, ids, present):
        ours, less = learn(model, ids, present)
    stock, more = learn(model, ids, present)
    torch.testing.assert_close(ours, stock)
    assert less < 0.8 * more
