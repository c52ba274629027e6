"""The forward pass for training is that of transformers, less the padding."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModel, AutoTokenizer

from bertgan.adapters.huggingface.families import family_of
from bertgan.backends.torch.packed import last_states
from bertgan.backends.torch.training import keyed_dropout


@pytest.mark.parametrize(
    ("texts", "dropout", "most_work"),
    [(["a b c d e f", "g"], None, 0.8), (["a b c", "d e f"], 3, 1)],
    ids=["padded", "with dropout"],
)
def test_states_and_gradients_are_those_of_transformers(toy_encoder, texts, dropout, most_work):
    model = AutoModel.from_pretrained(toy_encoder).double()  # so that no order of a sum shows
    if not family_of(model.config.to_dict()):
        pytest.skip("This model runs transformers' own code")
    batch = AutoTokenizer.from_pretrained(toy_encoder)(texts, padding=True, return_tensors="pt")
    ids, present = batch.input_ids, batch.attention_mask.bool()
    weights = [each for name, each in model.named_parameters() if "pooler" not in name]

    def learn(forward):
        with keyed_dropout(model, dropout), FlopCounterMode(display=False) as counter:
            states = forward()[present]
            slopes = torch.autograd.grad(states.sin().sum(), weights)
        return [states, *slopes], counter.get_total_flops()

    ours, less = learn(lambda: last_states(model, present.sum(1).numpy(), input_ids=ids))
    stock, more = learn(lambda: model(ids, present).last_hidden_state)
    torch.testing.assert_close(ours, stock)
    assert less <= most_work * more
