"""The any-order bound on a masked language model's perplexity (Uria et al., 2014).

Sampling a sentence's ``n`` tokens one by one, in a random order, gives the sentence a probability
``p`` among the sentences of its length. By Jensen's inequality::

    −log p ≤ n · E[mean −log p(token | the unmasked ones), over the masked tokens]

where the number of masks is uniform from 1 to ``n``. Masked diffusion models report this bound.
"""

from collections.abc import Sequence

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.layout import FIRST, FRAME
from bertgan.domain.noise import Stream
from bertgan.ports.text import Floats


def sentence_bounds(
    read: Reader, rows: Sequence[Sequence[int]], mask: int, draws: int, stream: Stream
) -> Floats:
    """Return an unbiased estimate of each row's bound on −log p, in nats.

    Rows include their start and end tokens. Each is masked ``draws`` times, with mask counts that
    are stratified over 1 to ``n``.
    """
    questions = []
    for number, row in enumerate(rows):
        ids = np.array(row)
        each = np.arange(draws)
        shares = (each + stream.split("share").uniform(number)) / draws
        orders = stream.uniform(number, each[:, None], np.arange(len(ids) - FRAME)).argsort(1)
        for share, order in zip(shares, orders, strict=True):
            sites = FIRST + order[: int(np.ceil(share * len(order)))]
            masked = np.where(np.isin(np.arange(len(ids)), sites), mask, ids)
            questions.append(Question(masked.tolist(), sites.tolist(), ids[sites].tolist()))
    means = np.reshape([-found.mean() for _, found in read(questions, 0)], (len(rows), draws))
    bounds: Floats = means.mean(1, np.float64) * [len(row) - FRAME for row in rows]
    return bounds


def per_token(bounds: Floats, lengths: Floats) -> tuple[float, float]:
    """Convert sentence bounds to a per-token perplexity, and return it with its standard error.

    >>> round(per_token(np.log([8, 2]), np.array([3, 1]))[0], 6)
    2.0
    """
    mean = bounds.sum() / lengths.sum()
    error = np.sqrt(np.square(bounds - mean * lengths).sum()) / lengths.sum()
    return float(np.exp(mean)), float(np.exp(mean) * error)
