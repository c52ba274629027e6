"""Both backends' layout of a batch."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bertgan.backends.packing import COARSE, FINE, Packed
from bertgan.domain.text.batching import pad


@given(st.lists(st.integers(1, 140), min_size=1, max_size=20), st.sampled_from([FINE, COARSE]))
def test_every_token_sees_its_own_sentence_and_no_other(lengths, sizes):
    batch = pad([1000 * number + np.arange(1, 1 + n) for number, n in enumerate(lengths)])
    packed = Packed(batch, sizes)
    ids, _, _, grid = packed.tokens
    assert (packed.unpacked(ids) == batch.ids).all()
    assert (grid.tokens.flat[grid.cells] == np.arange(len(ids)))[: sum(lengths)].all()
    seen = (packed.visible[:, 0] * ids[grid.tokens][:, None]).sum(-1).flat[grid.cells]
    assert (packed.unpacked(seen) == (batch.ids > 0) * batch.ids.sum(1, keepdims=True)).all()
    assert packed.visible.any(-1).all()
