"""The encoders that both backends run with their own code. All are BERT under other names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

# transformers takes these values where config.json has none.
_DEFAULTS = {
    "attention_probs_dropout_prob": 0.1,
    "hidden_act": "gelu",
    "hidden_dropout_prob": 0.1,
    "hidden_size": 768,
    "intermediate_size": 3072,
    "layer_norm_eps": 1e-12,
    "max_position_embeddings": 512,
    "num_attention_heads": 12,
    "num_hidden_layers": 12,
    "type_vocab_size": 2,
}


@dataclass(frozen=True)
class Family:
    """The names that transformers gives to each part of a model. The defaults are BERT's."""

    #: The prefix of the family's class names, such as ``Bert`` in ``BertForMaskedLM``.
    name: str
    prefix: str
    layers: str = "encoder.layer"

    # These are the modules within a layer.
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    merge: str = "attention.output.dense"
    first_norm: str = "attention.output.LayerNorm"
    up: str = "intermediate.dense"
    down: str = "output.dense"
    second_norm: str = "output.LayerNorm"

    # These are the parts of the masked-LM head.
    transform: str = "cls.predictions.transform.dense"
    head_norm: str = "cls.predictions.transform.LayerNorm"
    decoder: str = "cls.predictions.decoder"
    decoder_bias: str = "cls.predictions.bias"

    # These are the parts of the classification head.
    pooler: str = "bert.pooler.dense"
    pooler_activation: str = "tanh"
    logit: str = "classifier"

    #: Maps BERT's name for a key of ``config.json`` to this family's name for it.
    keys: Mapping[str, str] = field(default_factory=dict)
    #: The settings that are hard-coded in transformers' model of this family.
    fixed: Mapping[str, Any] = field(default_factory=dict)

    @property
    def words(self) -> str:
        """The name of the word embeddings' weight."""
        return f"{self.prefix}.embeddings.word_embeddings.weight"

    def settings(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return the configuration under BERT's keys, with a few more that BERT never varies."""
        settings = {**_DEFAULTS, **config}
        settings |= {ours: config[theirs] for ours, theirs in self.keys.items() if theirs in config}
        dropout = settings["hidden_dropout_prob"]
        roberta = self.prefix == "roberta"
        if settings.get("classifier_dropout") is None:
            settings["classifier_dropout"] = dropout
        further = {
            # RoBERTa counts positions from after its padding token.
            "first_position": config.get("pad_token_id", 1) + 1 if roberta else 0,
            "head_act": settings["hidden_act"],
            "merge_dropout": dropout,
            "pooler_dropout": settings["classifier_dropout"] if roberta else 0,
        }
        return settings | further | dict(self.fixed)


_ROBERTA = Family(
    "Roberta",
    "roberta",
    transform="lm_head.dense",
    head_norm="lm_head.layer_norm",
    decoder="lm_head.decoder",
    decoder_bias="lm_head.bias",
    pooler="classifier.dense",
    logit="classifier.out_proj",
    fixed={"head_act": "gelu"},
)

#: The families, by ``model_type``.
FAMILIES = {
    "bert": Family("Bert", "bert"),
    "roberta": _ROBERTA,
    "xlm-roberta": replace(_ROBERTA, name="XLMRoberta"),
    "distilbert": Family(
        "DistilBert",
        "distilbert",
        layers="transformer.layer",
        query="attention.q_lin",
        key="attention.k_lin",
        value="attention.v_lin",
        merge="attention.out_lin",
        first_norm="sa_layer_norm",
        up="ffn.lin1",
        down="ffn.lin2",
        second_norm="output_layer_norm",
        transform="vocab_transform",
        head_norm="vocab_layer_norm",
        decoder="vocab_projector",
        decoder_bias="vocab_projector.bias",
        pooler="pre_classifier",
        pooler_activation="relu",
        keys={
            "hidden_size": "dim",
            "intermediate_size": "hidden_dim",
            "num_attention_heads": "n_heads",
            "num_hidden_layers": "n_layers",
            "hidden_act": "activation",
            "hidden_dropout_prob": "dropout",
            "attention_probs_dropout_prob": "attention_dropout",
            "classifier_dropout": "seq_classif_dropout",
        },
        fixed={"type_vocab_size": 0, "merge_dropout": 0, "layer_norm_eps": 1e-12},
    ),
}


def family_of(config: Mapping[str, Any]) -> Family | None:
    """Return the model's family, or ``None`` for a model that only transformers can run."""
    return None if config.get("is_decoder") else FAMILIES.get(config.get("model_type", ""))


def is_masked(config: Mapping[str, Any]) -> bool:
    """Return whether the model may be a masked language model, and so has no causal decoder."""
    causal = re.search("CausalLM|LMHead", " ".join(config.get("architectures") or ()))
    decoder = config.get("is_decoder") or config.get("is_encoder_decoder")
    return not (decoder or (causal and not family_of(config)))
