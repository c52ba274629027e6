"""Mask-Predict (Ghazvininejad et al., 2019), which redraws the least likely tokens."""

import numpy as np

from bertgan.domain.sampling.state import MethodSpec, Models, State


class Confidence:
    """Step ``t`` of ``T`` redraws the ``⌈n · (T − t) / T⌉`` least likely of a row's ``n`` tokens.

    The first step therefore samples them all. If sampling starts from a draft, no step resamples
    more than a quarter, so that the draft is not lost. A token keeps the probability that it had
    when it was sampled. The paper decodes greedily, which is a top-k of 1.
    """

    def step(self, state: State, models: Models) -> State:
        steps = state.draws.steps
        counts = -(-state.free.sum(1, keepdims=True) * (steps - state.step) // steps)
        if state.draws.opening is not None:
            counts = np.minimum(counts, -(-state.free.sum(1, keepdims=True) // 4))
        order = np.where(state.free, state.log_probs, np.inf).argsort(1, kind="stable")
        return models.redraw(state, order.argsort(1) < counts)


METHOD = MethodSpec(Confidence(), steps=lambda length: 10)
