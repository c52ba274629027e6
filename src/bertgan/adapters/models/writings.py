"""Finding out how a checkpoint of any kind or format writes from left to right."""

from dataclasses import replace

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.adapters.huggingface.record import KEY, BertRecord, Record
from bertgan.adapters.huggingface.stock_writing import StockWriting
from bertgan.adapters.huggingface.writing import BertWriting, Writing
from bertgan.adapters.runs.migrate_answering import read_format_2
from bertgan.errors import BertganError

# A model that bertgan has not trained writes texts of about this many tokens at most.
_UNTRAINED_LENGTH = 64


def as_trained(model: Checkpoint) -> Writing | None:
    """Return how a run trained the model to write, if one did."""
    stored, path = model.config.get(KEY), model.folder / "config.json"
    if stored is None:
        record = read_format_2(model.folder, model.config.get("vocab_size", 0))
        return BertWriting(model, record) if record else None
    if model.masked:
        return BertWriting(model, BertRecord.parse(stored, path))
    return StockWriting(model, Record.parse(stored, path))


def as_pretrained(model: Checkpoint, column: str) -> StockWriting:
    """Return how a causal or encoder-decoder model writes with its own tokeniser unchanged."""
    return StockWriting(model, Record(column, _UNTRAINED_LENGTH))


def to_train(model: Checkpoint, column: str) -> Writing:
    """Return how the model is to write: answers if a ``column`` has prompts, or else texts."""
    if model.masked and not family_of(model.config):
        raise BertganError(
            f"Of the masked language models, only the types {', '.join(FAMILIES)} can learn to "
            f"write from left to right, and {model.name} is of the type "
            f"{model.config.get('model_type')}. Use another."
        )
    if KEY in model.config and (was := as_trained(model)):
        return replace(was, record=replace(was.record, column=column))
    size = model.config.get("text_config", model.config)["vocab_size"]
    if model.masked:
        return BertWriting(model, BertRecord(column, pretrained_tokens=size))
    return StockWriting(model, Record(column, pretrained_tokens=size))
