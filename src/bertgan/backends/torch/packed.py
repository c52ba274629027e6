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
    model: Any,
    lengths: Ints,
    visible: Tensor | None = None,
    wanted: Ints | None = None,
    **inputs: Tensor | None,
) -> Tensor:
    """``[sentences, width, hidden]``, with 0 at padding, from ``input_ids`` or ``inputs_embeds``.

    ``model`` is transformers' own. Only attention sees the sentences padded. ``visible`` is
    ``[sentences, 1, query, key]``, and by default hides only the padding. Given ``wanted``, flat
    indices of ``[sentences, width]``, the result is ``[wanted, hidden]``, which spares most of the
    last layer.
    """
    family = FAMILIES[model.config.model_type]
    settings, training = family.settings(vars(model.config)), model.training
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

    def thinned(x: Tensor, rate: float) -> Tensor:
        if kept is None or not training:
            return dropout(x, rate, training)
        return x * dropout(x.new_ones(len(real), hidden), rate)[kept]  # the mask of a whole pass

    x, inner, kept = pack(x), activation(settings["hidden_act"]), None  # [tokens, hidden]
    for layer in (layers := model.base_model.get_submodule(family.layers)):
        part = layer.get_submodule
        query, key, value = (
            split_heads(unpack(part(name)(x)), settings["num_attention_heads"])
            for name in (family.query, family.key, family.value)
        )
        thinning = settings["attention_probs_dropout_prob"] * training
        mixed = pack(
            scaled_dot_product_attention(query, key, value, visible, thinning).transpose(1, 2)
        )
        if layer is layers[-1] and wanted is not None:
            kept = send(np.searchsorted(real, wanted).clip(max=len(real) - 1), x.device)
            x, mixed = x.index_select(0, kept), mixed.index_select(0, kept)
        merged = thinned(part(family.merge)(mixed), settings["merge_dropout"])
        x = part(family.first_norm)(x + merged)
        fed = part(family.down)(inner(part(family.up)(x)))
        x = part(family.second_norm)(x + thinned(fed, settings["hidden_dropout_prob"]))
    return unpack(x) if wanted is None else x


def token_types(model: Any, parts: Ints | None) -> dict[str, Tensor]:
    """The input that tells an answer from its prompt, if the model has one."""
    if parts is None or not hasattr(model.base_model.embeddings, "token_type_embeddings"):
        return {}
    types = parts.clip(0, min(1, model.config.type_vocab_size - 1))
    return {"token_type_ids": send(types.astype(np.int64), model.device)}
