"""The Sampler port."""

from collections.abc import Callable, Iterator

import torch
from torch import nn
from torch.nn.functional import pad

from bertgan.backends.torch.bert import SiteBert
from bertgan.backends.torch.compiled import Step, compiled_step
from bertgan.backends.torch.loading import to_device
from bertgan.backends.torch.memory import reports_memory
from bertgan.backends.torch.step import redraw
from bertgan.backends.torch.threads import shares, side_by_side
from bertgan.ports import Batch, Chains, Plan


class TorchSampler:
    """Samples from a frozen model."""

    def __init__(self, model: nn.Module) -> None:
        self._model, weight = model, next(model.parameters())
        self._device = weight.device
        # Float32 stays uncompiled, as the reference, and for GPUs that Triton does not serve.
        fast = self._device.type == "cuda" and weight.dtype == torch.bfloat16
        self._step: Step = compiled_step() if fast and isinstance(self._model, SiteBert) else redraw

    @reports_memory
    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        after = Chains(chains.ids.copy(), chains.log_probs.copy())
        parts = shares(len(chains.ids)) if self._device.type == "cpu" else [slice(None)]
        side_by_side([self._steps(plan, after, rows, first, stop) for rows in parts])
        return after

    @torch.no_grad()
    def _steps(
        self, plan: Plan, chains: Chains, rows: slice, first: int, stop: int
    ) -> Iterator[None]:
        """Advance some rows of ``chains``, yielding after each step."""
        device, lengths = self._device, plan.start.lengths[rows]
        # Padding is wasted work, but trimming it would give a compiled step a new shape.
        width = int(lengths.max()) if self._step is redraw else chains.ids.shape[1]
        ids, present = to_device(Batch(chains.ids[rows, :width], lengths), device)
        log_probs = torch.tensor(chains.log_probs[rows, :width], device=device).float()
        ids, log_probs = pad(ids, (0, 1)), pad(log_probs, (0, 1))
        forbidden = torch.tensor(~plan.allowed, device=device)
        for phase in plan.between(first, stop):
            # Site −1 becomes the spare column. Steps come first, so that each is contiguous.
            sites = (phase.sites[rows] % (width + 1)).swapaxes(0, 1).copy()
            for inputs in zip(
                torch.tensor(sites, dtype=torch.long, device=device),
                torch.tensor(phase.keys[rows].swapaxes(0, 1).copy(), device=device),
                torch.tensor(phase.temperatures, dtype=torch.float32, device=device),
                strict=True,
            ):
                ids, log_probs = self._step(
                    self._model,
                    ids,
                    log_probs,
                    *inputs,
                    present=present,
                    forbidden=forbidden,
                    mask=plan.mask,
                    top_k=phase.top_k,
                )
                yield
        chains.ids[rows, :width] = ids[:, :width].cpu().numpy()
        chains.log_probs[rows, :width] = log_probs[:, :width].cpu().numpy()


class FollowingSampler(TorchSampler):
    """Samples from a copy of a model, which is refreshed whenever ``version`` has changed."""

    def __init__(self, copy: Callable[[], nn.Module], version: Callable[[], int]) -> None:
        super().__init__(copy())
        self._copy, self._version, self._copied = copy, version, version()

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        self._refresh()
        return super().run(plan, chains, first, stop)

    @reports_memory
    @torch.no_grad()
    def _refresh(self) -> None:
        """Copy the weights in place, where a recorded CUDA graph will find them."""
        if self._copied != self._version():
            self._model.load_state_dict(self._copy().state_dict())
            self._copied = self._version()
