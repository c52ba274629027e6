"""The optimiser that the generator and the discriminator share."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bertgan.backends.passes import split_update
from bertgan.backends.torch.graphs import Graphs
from bertgan.backends.torch.isolation import guarded
from bertgan.ports.generator import Update
from bertgan.ports.text import Floats

_MOMENTS = "exp_avg", "exp_avg_sq"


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
        self.graphs = Graphs(next(iter(parameters.values())).device)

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

    def whole_step(
        self, step: Callable[..., Any], inputs: Any, update: Update, **fixed: Any
    ) -> Any:
        """Return ``step(inputs, rates, update, **fixed)``, which is recorded as one graph."""
        for parameter in self._parameters.values():
            self._adam.state[parameter] = self._adam.state[parameter] or {
                "step": parameter.new_zeros(()),
                **{name: torch.zeros_like(parameter) for name in _MOMENTS},
            }
        rates, update = split_update(update)
        self.version += 1
        return self.graphs(step, (inputs, rates), update=update, **fixed)

    def added(self, gradients: list[Tensor], loss: Tensor) -> list[Tensor]:
        """Return the gradients, of which there may be none yet, plus those of a loss."""
        found = torch.autograd.grad(loss, list(self._parameters.values()), materialize_grads=True)
        return list(torch._foreach_add(gradients, found) if gradients else found)

    @torch.no_grad()
    def applied(self, gradients: list[Tensor], rates: Tensor, update: Update) -> Tensor:
        """Clip the gradients, take a step of AdamW, and return their norm before clipping.

        PyTorch's own AdamW takes ε only as a number, which a graph would keep for ever.
        """
        weights: list[Tensor] = list(self._parameters.values())
        steps, means, squares = (
            [self._adam.state[weight][name] for weight in weights] for name in ("step", *_MOMENTS)
        )
        (rate, epsilon), (first, second), norm = (
            rates,
            update.betas,
            clipped(gradients, update.clip),
        )
        torch._foreach_add_(steps, 1)
        torch._foreach_lerp_(means, gradients, 1 - first)
        torch._foreach_mul_(squares, second)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - second)
        # The bias corrections are taken out of the quotient, to spare passes over the weights.
        root = (1 - second ** steps[0].double()).sqrt().float()
        divisors = torch._foreach_sqrt(squares)
        torch._foreach_add_(divisors, epsilon * root, alpha=1)
        torch._foreach_div_(divisors, rate * root / (first ** steps[0] - 1))
        if update.weight_decay:
            torch._foreach_mul_(weights, 1 - rate * update.weight_decay)
        torch._foreach_addcdiv_(weights, means, divisors)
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
        self.graphs.forget()


def clipped(gradients: list[Tensor], limit: float) -> Tensor:
    """Clip gradients in place, and return the norm that they had."""
    norm: Tensor = torch.stack(torch._foreach_norm(gradients)).norm()
    torch._foreach_mul_(gradients, (limit / (norm + 1e-6)).clamp(max=1))
    return norm


def _make_dense(parameter: Tensor) -> None:
    """Clipping and AdamW need a dense gradient, and the word embeddings' may be sparse."""
    if parameter.grad is not None and parameter.grad.is_sparse:
        parameter.grad = parameter.grad.to_dense()
