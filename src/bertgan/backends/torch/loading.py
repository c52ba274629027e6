"""Loading and saving transformers' own models."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors import SafetensorError
from transformers.integrations import hub_kernels
from transformers.utils import logging

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import family_of
from bertgan.backends.torch.stock_layers import speed_up
from bertgan.backends.torch.threads import PROCESS_STATE
from bertgan.errors import BertganError
from bertgan.ports import Floats


def load(
    kind: Any,
    folder: Path,
    device: torch.device,
    head: Floats | None = None,
    unused: str | tuple[()] = (),
    **config: Any,
) -> Any:
    """A float32 model without dropout, or an error that names the weights that it lacks.

    Weights whose names begin with ``unused`` may be lacking.
    """
    stored = weights.read_config(folder)
    if stored.get("quantization_config"):
        raise BertganError(
            f"The model in {folder} is quantised, and would download code to run, which bertgan "
            "never does. Use the checkpoint that it was made from."
        )
    # Any other value that config.json gives these may stand for a kernel on the Hub.
    built_in = {
        key: "eager" if stored.get(key) == "eager" else None
        for key in ("attn_implementation", "experts_implementation")
    }
    try:
        with PROCESS_STATE, _quiet(), _no_hub_kernels(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0 if head is None else zlib.crc32(head.tobytes()))
            model, report = kind.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                use_kernels=False,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                **built_in | config,
            )
    except (OSError, ValueError, SafetensorError) as error:
        raise weights.unreadable(folder, error) from error
    new, filling = weights.new_layers(stored, head)
    new |= {name: array for name, array in filling.items() if name in report["missing_keys"]}
    missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if head is not None and not family_of(stored):
        # Such a model keeps the classifier that transformers drew, seeded by the head.
        encoder = f"{model.base_model_prefix}."
        missing = {name for name in missing if name.startswith(encoder) and "pooler" not in name}
    weights.require_whole(
        folder, {name for name in missing - new.keys() if not name.startswith(unused)}
    )
    model.load_state_dict({name: torch.tensor(array) for name, array in new.items()}, strict=False)
    speed_up(model.to(device).eval())
    return model


def save(
    model: Any,
    config: Mapping[str, Any],
    as_saved: Callable[[Mapping[str, Any]], Mapping[str, Any]],
    folder: Path,
) -> None:
    if not family_of(config):
        try:
            with PROCESS_STATE, _quiet():
                model.save_pretrained(folder)
        except SafetensorError as error:  # how safetensors reports a full disk
            raise OSError(str(error)) from error
        return
    arrays = {name: weight.detach().cpu().numpy() for name, weight in model.named_parameters()}
    weights.write(folder, as_saved(config), arrays)


def _no_hub_kernels() -> AbstractContextManager[object]:
    """YOSO, MRA and RWKV fetch a kernel despite ``use_kernels``, and do without if refused."""
    refusal = OSError("it asks for a kernel from the Hub, which bertgan never fetches.")
    return patch.object(hub_kernels, "get_kernel", side_effect=refusal)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence transformers' bars and its report of unused weights, which ``load`` replaces."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
