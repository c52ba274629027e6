"""On a CPU, the linear layers of transformers' encoders multiply only the tokens that matter.

All else keeps its padded shape, on which a seed's dropout masks depend.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from bertgan.huggingface.families import Family


@contextmanager
def only_at(wanted: Tensor | None, *parts: nn.Module) -> Iterator[None]:
    """The parts' outputs are right at the tokens that are ``wanted``, or with ``None`` at all."""
    if wanted is None or not wanted.is_cpu:
        yield
        return
    places = wanted.flatten().nonzero()[:, 0]

    def pack(_: object, inputs: tuple[Tensor]) -> Tensor:
        return inputs[0].flatten(0, 1).index_select(0, places)

    def unpack(_: object, __: object, packed: Tensor) -> Tensor:
        zeros = packed.new_zeros(wanted.numel(), packed.shape[1])
        return zeros.index_copy_(0, places, packed).view(*wanted.shape, -1)

    with ExitStack() as hooks:
        for layer in (layer for part in parts for layer in part.modules()):
            if isinstance(layer, nn.Linear):
                hooks.enter_context(layer.register_forward_pre_hook(pack))
                hooks.enter_context(layer.register_forward_hook(unpack))
        yield


@contextmanager
def for_start_tokens(
    encoder: nn.Module, family: Family, ids: Tensor, present: Tensor | None
) -> Iterator[None]:
    """The last states are right only at the start tokens, which are all that a classifier reads."""
    *layers, last = encoder.get_submodule(family.layers).children()
    starts = (torch.arange(ids.shape[1], device=ids.device) == 0).expand_as(ids)
    attended = map(last.get_submodule, (family.key, family.value))
    rest = map(last.get_submodule, (family.query, family.merge, family.up, family.down))
    with only_at(present, *layers, *attended), only_at(starts, *rest):
        yield
