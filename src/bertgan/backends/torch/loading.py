"""Loading and saving transformers' own models."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForMaskedLM
from transformers.utils import logging

from bertgan.adapters.huggingface import weights
from bertgan.backends.torch.stock_layers import speed_up
from bertgan.backends.torch.threads import PROCESS_STATE
from bertgan.errors import BertganError
from bertgan.ports.text import Floats

# These types fetch a kernel from the Hub despite ``use_kernels``.
_FETCH_KERNELS = ("mra", "rwkv", "yoso")


def load(
    kind: Any,
    folder: Path,
    device: torch.device,
    head: Floats | None = None,
    unused: str | tuple[()] = (),
    **config: Any,
) -> Any:
    """Load a float32 model without dropout, or raise an error that names the weights it lacks.

    Weights whose names begin with ``unused`` may be lacking.
    """
    stored = weights.read_config(folder)
    if stored.get("model_type") in _FETCH_KERNELS and torch.cuda.is_available():
        raise BertganError(
            f"Where there is a GPU, the model in {folder} downloads code to run, which bertgan "
            "never does. Set CUDA_VISIBLE_DEVICES=-1, or use another model."
        )
    # Any other value for these keys in config.json may name a kernel on the Hub.
    built_in = {
        key: "eager" if stored.get(key) == "eager" else None
        for key in ("attn_implementation", "experts_implementation")
    }
    try:
        with PROCESS_STATE, _quiet(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0 if head is None else zlib.crc32(head.tobytes()))
            model, report = kind.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                use_kernels=False,
                return_dict=True,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                **built_in | config,
            )
    except RuntimeError:
        # This error comes from the device, and not from the checkpoint.
        raise
    except Exception as error:  # each family checks its settings in its own way
        raise weights.unreadable(folder, error) from error
    missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if head is not None:
        # A discriminator keeps the classifier that transformers initialised, seeded by the head.
        encoder = f"{model.base_model_prefix}."
        missing = {name for name in missing if name.startswith(encoder) and "pooler" not in name}
    weights.require_whole(folder, {name for name in missing if not name.startswith(unused)})
    speed_up(model.to(device).eval())
    return model


def load_masked(folder: Path, device: torch.device) -> Any:
    """Load a masked language model whose head computes in float32 at any precision."""

    def leave_autocast(body: Any, inputs: Any, output: Any) -> None:
        # Autocast stays off until the model's call ends.
        torch.set_autocast_enabled(device.type, False)
        if "last_hidden_state" in output:
            output["last_hidden_state"] = output["last_hidden_state"].float()

    model = load(AutoModelForMaskedLM, folder, device)
    model.base_model.register_forward_hook(leave_autocast)
    return model


def save(model: Any, folder: Path) -> None:
    try:
        with PROCESS_STATE, _quiet():
            model.save_pretrained(folder)
    except SafetensorError as error:
        # safetensors reports a full disk in this way.
        raise OSError(str(error)) from error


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
