"""The optimiser that the generator and the discriminator share."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from bertgan.backends.torch.isolation import guarded
from bertgan.ports.generator import Update
from bertgan.ports.text import Floats


@guarded
class Optimiser:
    """AdamW that takes all its settings from each step's ``Update``.

    A parameter may join several tensors. Its key has their names, under which its state is kept.
    """

    def __init__(self, parameters: Mapping[tuple[str, ...], nn.Parameter]) -> None:
        self._parameters = parameters
        for parameter in parameters.values():
            parameter.register_post_accumulate_grad_hook(_make_dense)
        #: This number rises whenever the weights change.
        self.version = 0

    @cached_property
    def _adam(self) -> torch.optim.AdamW:
        return torch.optim.AdamW(self._parameters.values(), fused=True)

    def clip(self, limit: float) -> Tensor:
        """Clip the gradient gathered so far, and return the norm that it had."""
        return torch.nn.utils.clip_grad_norm_(self._parameters.values(), limit)

    def step(self, update: Update) -> Tensor:
        """Clip, step, and clear the gradient. Returns its norm before clipping."""
        norm = self.clip(update.clip)
        self._adam.param_groups[0].update(
            lr=update.rate, eps=update.epsilon, betas=update.betas, weight_decay=update.weight_decay
        )
        self._adam.step()
        self._adam.zero_grad()
        self.version += 1
        return norm

    def state(self) -> dict[str, Floats]:
        found: dict[str, Floats] = {}
        for names, parameter in self._parameters.items():
            for part, tensor in {"weight": parameter, **self._adam.state[parameter]}.items():
                array = tensor.detach().cpu().numpy()
                parts = np.split(array, len(names)) if array.ndim else [array] * len(names)
                found |= {f"{name}/{part}": each for name, each in zip(names, parts, strict=True)}
        return found

    @torch.no_grad()
    def restore(self, state: Mapping[str, Floats]) -> None:
        parts = defaultdict[str, list[str]](list)
        for name, _, part in (key.partition("/") for key in state):
            parts[name].append(part)
        for names, parameter in self._parameters.items():
            self._adam.state.pop(parameter, None)
            for part in parts[names[0]]:
                arrays = [state[f"{name}/{part}"] for name in names]
                array = np.concatenate(arrays) if arrays[0].ndim else arrays[0]
                tensor = torch.tensor(array, device=parameter.device)
                if part == "weight":
                    parameter.copy_(tensor)
                else:
                    self._adam.state[parameter][part] = tensor
        self.version += 1


def _make_dense(parameter: Tensor) -> None:
    """Clipping and AdamW need a dense gradient, and the word embeddings' may be sparse."""
    if parameter.grad is not None and parameter.grad.is_sparse:
        parameter.grad = parameter.grad.to_dense()
