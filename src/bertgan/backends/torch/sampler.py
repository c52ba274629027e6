"""The Sampler port, on PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from bertgan.backends.shapes import bucket_of, cropped, padded
from bertgan.backends.torch import compiled
from bertgan.backends.torch.bert import MaskedLM
from bertgan.backends.torch.decoder import TorchDecoder
from bertgan.backends.torch.graphs import Graphs
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.step import read_candidates, redraw
from bertgan.backends.torch.threads import shares, side_by_side
from bertgan.backends.torch.transfer import presence, send
from bertgan.ports.decoder import Decoder, Prompts
from bertgan.ports.sampler import Chains, Plan, Proposal
from bertgan.ports.text import Batch, Ints

Step = Callable[..., Any]

# Recording a CUDA graph takes about as long as this many small steps.
_STEPS_BEFORE_RECORDING = 20


@guarded
class TorchSampler:
    """Samples from a model. ``refresh`` returns it with its current weights, before each use."""

    def __init__(self, model: Any, refresh: Callable[[], Any] | None = None) -> None:
        self._model, self._refresh = model, refresh or (lambda: model)
        self._device, self._compilable = next(model.parameters()).device, compiled.compilable(model)
        # Models with the same device and weight shapes share their compiled programs.
        self._kind = self._device, *(each.shape for each in model.state_dict().values())
        self._graphs = Graphs(self._device, _STEPS_BEFORE_RECORDING)

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        self._prepare()
        if self._compilable:
            return self._run_padded(plan, chains, first, stop)
        after, jobs = Chains(chains.ids.copy(), chains.log_probs.copy()), []
        for rows in shares(len(chains.ids), self._device):
            width, present = self._trimmed(plan.start.lengths[rows])
            jobs.append(self._steps(_plainly, plan, after, rows, width, present, first, stop))
        side_by_side(jobs)
        return after

    def propose(
        self, batch: Batch, sites: Ints, top_k: int, *, include: Ints | None = None
    ) -> Proposal:
        self._prepare()
        device, found = self._device, dict[int, list[Any]]()

        @torch.no_grad()
        def read(rows: slice) -> Iterator[None]:
            width, present = self._trimmed(batch.lengths[rows])
            ids = send(batch.ids[rows, :width], device, torch.long)
            logits = self._model(ids, present, send(sites[rows], device, torch.long))
            extra = None if include is None else send(include[rows], device, torch.long)
            found[rows.start] = [x.cpu().numpy() for x in read_candidates(logits, top_k, extra)]
            yield

        parts = shares(len(sites), device)
        side_by_side(list(map(read, parts)))
        ids, log_probs = map(np.concatenate, zip(*(found[p.start] for p in parts), strict=True))
        return Proposal(ids, log_probs)

    def _prepare(self) -> None:
        """Refresh the model, and build its lazy ``decoder`` before threads or a compiler ask."""
        self._model = self._refresh()
        getattr(self._model, "decoder", None)

    def _trimmed(self, lengths: Ints) -> tuple[int, Tensor | None]:
        """Return the width that some rows need, and a mask of their padding if they have any."""
        width = int(lengths.max())
        return width, None if lengths.min() == width else presence(lengths, width, self._device)

    def begin(self, prompts: Prompts) -> Decoder:
        model = self._refresh()
        return TorchDecoder(model, prompts) if isinstance(model, MaskedLM) else model.begin(prompts)

    def _run_padded(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        """Run the steps at a padded shape, even if they are not compiled.

        cuDNN's attention has a setup cost for each new shape.
        """
        shape = bucket_of(plan, self._model.encoder.room)
        kind = self._kind, plan.mask, *(phase.cut for phase in plan.phases)
        part, after = padded(plan, chains, first, stop, shape)
        step: Step = _plainly
        present = presence(part.start.lengths, shape.width, self._device)
        if shape.small:  # its time goes on launching kernels
            step = self._graphs
        elif compiled.COMPILER.chooses(kind, shape, part.steps, plan.steps - first):
            step = partial(_plainly, run=compiled.COMPILER)
        # FlashAttention takes no mask.
        mask = present if shape.small or part.start.lengths.min() < shape.width else None
        side_by_side(
            [self._steps(step, part, after, slice(None), shape.width, mask, 0, part.steps)]
        )
        return cropped(after, chains)

    @torch.no_grad()
    def _steps(
        self,
        step: Step,
        plan: Plan,
        chains: Chains,
        rows: slice,
        width: int,
        present: Tensor | None,
        first: int,
        stop: int,
    ) -> Iterator[None]:
        """Advance some rows of ``chains``, yielding after each step."""
        device = self._device
        ids = pad(send(chains.ids[rows, :width], device, torch.long), (0, 1))
        log_probs = pad(send(chains.log_probs[rows, :width], device, torch.float32), (0, 1))
        forbidden = send(~plan.allowed, device)
        for phase in plan.between(first, stop):
            # Site −1 becomes the spare column. Steps come first, so that each is contiguous.
            sites = (phase.sites[rows] % (width + 1)).swapaxes(0, 1).copy()
            for inputs in zip(
                send(sites, device, torch.long),
                send(phase.keys[rows].swapaxes(0, 1).copy(), device),
                send(phase.temperatures, device, torch.float32),
                strict=True,
            ):
                given = ids, log_probs, *inputs, present, forbidden
                ids, log_probs = step(
                    redraw, given, model=self._model, mask=plan.mask, cut=phase.cut
                )
                yield
        chains.ids[rows, :width] = ids[:, :width].cpu().numpy()
        chains.log_probs[rows, :width] = log_probs[:, :width].cpu().numpy()


def _plainly(function: Callable[..., Any], inputs: tuple[Any, ...], **fixed: Any) -> Any:
    return function(*inputs, **fixed)


def following(copy: Callable[[], nn.Module], version: Callable[[], int]) -> TorchSampler:
    """Return a sampler on a copy of a model, which is made anew when ``version`` has changed."""
    model, copied = copy(), version()

    def refresh() -> nn.Module:
        nonlocal model, copied
        if copied != version() and compiled.compilable(model):
            # The model is updated in place, where a recorded CUDA graph will find the weights.
            model.load_state_dict(copy().state_dict())
        elif copied != version():
            model = copy()
        copied = version()
        return model

    return TorchSampler(model, refresh)
