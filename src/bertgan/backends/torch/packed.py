"""The forward pass for training BERT's families, which multiplies no padding."""

from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import dropout, scaled_dot_product_attention

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.backends.torch.bert import activation, split_heads
from bertgan.backends.torch.transfer import presence, send
from bertgan.ports import Ints


def last_states(
    model: Any, lengths: Ints, visible: Tensor | None = None, **inputs: Tensor | None
) -> Tensor:
    """``[sentences, width, hidden]``, with 0 at padding, from ``input_ids`` or ``inputs_embeds``.

    ``model`` is transformers' own. Only attention sees the sentences padded. ``visible`` is
    ``[sentences, 1, query, key]``, and by default hides only the padding.
    """
    family = FAMILIES[model.config.model_type]
    settings, training = family.settings(model.config.to_dict()), model.training
    x: Tensor = model.base_model.embeddings(**inputs)
    rows, width, hidden = x.shape
    real = np.flatnonzero(np.arange(width) < lengths[:, None])
    places = send(real, x.device) if len(real) < rows * width else None
    if visible is None and places is not None:
        visible = presence(lengths, width, x.device)[:, None, None]

    def pack(x: Tensor) -> Tensor:
        x = x.reshape(-1, hidden)
        return x if places is None else x.index_select(0, places)

    def unpack(x: Tensor) -> Tensor:
        if places is not None:
            x = x.new_zeros(rows * width, hidden).index_copy_(0, places, x)
        return x.view(rows, width, hidden)

    x, inner = pack(x), activation(settings["hidden_act"])  # [tokens, hidden]
    for layer in model.base_model.get_submodule(family.layers):
        part = layer.get_submodule
        query, key, value = (
            split_heads(unpack(part(name)(x)), settings["num_attention_heads"])
            for name in (family.query, family.key, family.value)
        )
        thinning = settings["attention_probs_dropout_prob"] * training
        mixed = scaled_dot_product_attention(query, key, value, visible, thinning)
        merged = part(family.merge)(pack(mixed.transpose(1, 2)))
        x = part(family.first_norm)(x + dropout(merged, settings["merge_dropout"], training))
        fed = part(family.down)(inner(part(family.up)(x)))
        x = part(family.second_norm)(x + dropout(fed, settings["hidden_dropout_prob"], training))
    return unpack(x)


def token_types(model: Any, parts: Ints | None) -> dict[str, Tensor]:
    """The input that tells an answer from its prompt, if the model has one."""
    if parts is None or not hasattr(model.base_model.embeddings, "token_type_embeddings"):
        return {}
    types = parts.clip(0, min(1, model.config.type_vocab_size - 1))
    return {"token_type_ids": send(types.astype(np.int64), model.device)}
