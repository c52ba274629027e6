"""What the generator and the discriminator share: the optimiser, and keyed dropout."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any

import torch

from bertgan.adapters.huggingface.families import family_of
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.threads import PROCESS_STATE
from bertgan.ports import Floats, Update


@guarded
class Optimiser:
    """AdamW that takes all its settings from each step's ``Update``."""

    def __init__(self, model: Any, others: Mapping[str, torch.nn.Parameter] | None = None) -> None:
        self._weights = {**dict(model.named_parameters()), **(others or {})}
        # On a CPU, only the rows of the words that were read are added to the embeddings' gradient.
        if model.device.type == "cpu" and family_of(model.config.to_dict()):
            words = model.get_input_embeddings()
            words.sparse = True
            words.weight.register_post_accumulate_grad_hook(_make_dense)
        #: Rises whenever the weights change.
        self.version = 0

    @cached_property
    def _adam(self) -> torch.optim.AdamW:
        return torch.optim.AdamW(self._weights.values(), fused=True)

    def clip(self, limit: float) -> torch.Tensor:
        """Clip the gradient gathered so far, and return the norm that it had."""
        return torch.nn.utils.clip_grad_norm_(self._weights.values(), limit)

    def step(self, update: Update) -> float:
        """Clip, step, and clear the gradient. Returns its norm before clipping."""
        norm = self.clip(update.clip)
        self._adam.param_groups[0].update(
            lr=update.rate, eps=update.epsilon, betas=update.betas, weight_decay=update.weight_decay
        )
        self._adam.step()
        self._adam.zero_grad()
        self.version += 1
        return float(norm)  # read last, so that a GPU does not wait for the host

    def state(self) -> dict[str, Floats]:
        return {
            f"{name}/{part}": tensor.detach().cpu().numpy()
            for name, weight in self._weights.items()
            for part, tensor in {"weight": weight, **self._adam.state[weight]}.items()
        }

    @torch.no_grad()
    def restore(self, state: Mapping[str, Floats]) -> None:
        for key in state:
            name, _, part = key.partition("/")
            weight = self._weights[name]
            tensor = torch.tensor(state[key], device=weight.device)
            if part == "weight":
                weight.copy_(tensor)
            else:
                self._adam.state[weight][part] = tensor
        self.version += 1


def _make_dense(weight: Any) -> None:
    """Clipping and AdamW need that."""
    weight.grad = weight.grad.to_dense()


def products_in(precision: torch.dtype, model: Any) -> AbstractContextManager[Any]:
    """Matrix products at this precision, while the weights and their gradients stay float32."""
    return torch.autocast(model.device.type, torch.bfloat16, precision == torch.bfloat16)


@contextmanager
def keyed_dropout(model: Any, key: int | None) -> Iterator[None]:
    """Dropout that depends on the key alone, and leaves the caller's random state as it was."""
    if key is None:
        yield
        return
    on_gpu = model.device.type == "cuda"
    with PROCESS_STATE, torch.random.fork_rng(devices=[model.device] if on_gpu else []):
        source = torch.cuda.default_generators[model.device.index] if on_gpu else None
        (source or torch.default_generator).manual_seed(key)
        model.train()
        try:
            yield
        finally:
            model.eval()
