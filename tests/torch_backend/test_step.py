"""What is particular to the PyTorch sampling step."""

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForMaskedLM

from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.backends.torch import TorchBackend, compiled
from bertgan.backends.torch.step import Arrays, drawn_ids
from bertgan.domain.decoding.search import Search
from bertgan.domain.noise import Stream, fold, gumbel, unit_interval
from bertgan.domain.template import Template
from bertgan.ports.rows import CopyHead
from bertgan.ports.sampler import Cut
from tests.hand_plans import plan_of, run


def model_of(folder, precision="float32", device="cpu"):
    return TorchBackend(device, precision).sampler(folder)._model


@pytest.mark.parametrize("lengths", [[12, 12, 12], [12, 7, 9]])
@torch.no_grad()
def test_logits_equal_the_stock_models(bert_tiny, lengths):
    model = AutoModelForMaskedLM.from_pretrained(bert_tiny)
    ids = torch.randint(30522, (3, 12), generator=torch.Generator().manual_seed(0))
    present = torch.arange(12) < torch.tensor(lengths)[:, None]
    sites = torch.tensor([[1, 11], [6, 0], [4, 4]])
    expected = model(ids, present).logits[torch.arange(3)[:, None], sites]
    ours = model_of(bert_tiny)(ids, None if present.all() else present, sites)
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_last_layer_and_the_head_work_at_one_site(bert_tiny):
    # On the meta device the products are PyTorch's own, which the counter knows.
    model = model_of(bert_tiny, device="meta")
    ids, sites = (torch.ones(1, n, dtype=torch.long, device="meta") for n in (42, 1))
    with FlopCounterMode(display=False) as counter:
        model(ids, None, sites)
    hidden, width = 128, 42
    first_layer, last_layer = 12 * hidden**2 * width, (2 * width + 10) * hidden**2
    head = hidden**2 + hidden * 30522
    linear = counter.get_flop_counts()["Global"][torch.ops.aten.addmm]
    assert linear == 2 * (first_layer + last_layer + head)


@pytest.mark.parametrize("padded", [False, True])
def test_no_step_reads_a_value_back_from_the_device(monkeypatch, toy_bert, padded):
    # Meta tensors have no values, so the first read fails. It must be the final copy.
    monkeypatch.setattr(compiled, "compilable", lambda model: padded)
    sampler = TorchBackend("meta", "bfloat16").sampler(toy_bert)
    with pytest.raises(NotImplementedError, match="meta tensor") as failure:
        run(sampler, plan_of([5, 7], steps=2, top_ks=(None, 3)))
    assert str(failure.traceback[-1].statement).strip().startswith("chains.ids[")


@pytest.mark.parametrize("temperature", [None, 1.0])
def test_answers_grow_in_fixed_shapes_and_are_read_back_only_at_the_end(toy_bert, temperature):
    sampler, shapes = TorchBackend("meta", "bfloat16").sampler(toy_bert), []
    encoder = sampler._model.encoder
    encoder.register_forward_pre_hook(
        lambda _, given: shapes.append([given[0].ids.shape, given[1].shape, given[2][0][0].shape])
    )
    head = CopyHead(np.array([3, 5, 6]), np.arange(9))
    search = Search(
        sampler, Template.of_bert(MaskedLMTokenizer(toy_bert, 12).vocabulary, 16, head=head), 9
    )
    with pytest.raises(NotImplementedError, match="meta tensor") as failure:
        if temperature:
            search.drawn([[5, 7], [8]], np.ones((2, 3), np.int32), 4, temperature)
        search.best([[5, 7], [8]], 3)
    assert ".cpu()" in str(failure.traceback[-1].statement)
    assert shapes[1:] == [shapes[1]] * 8


@torch.no_grad()
def test_bfloat16_on_a_cpu_gives_a_row_the_same_logits_in_any_batch(bert_tiny):
    model = model_of(bert_tiny, "bfloat16")
    ids = torch.randint(30522, (8, 40), generator=torch.Generator().manual_seed(0))
    lengths, sites = torch.arange(5, 45, 5), torch.tensor([[1, 2, 3]] * 8)
    together = model(ids, torch.arange(40) < lengths[:, None], sites)
    alone = [model(ids[n, None, :length], None, sites[:1]) for n, length in enumerate(lengths)]
    torch.testing.assert_close(torch.cat(alone), together, atol=1e-4, rtol=0)


def test_torch_and_numpy_make_the_same_noise():
    keys, ids = Stream(0).keys(np.arange(20))[:, None], np.arange(30522, dtype=np.int32)
    tensors = torch.tensor(keys), torch.tensor(ids)
    assert (fold(*tensors).numpy() == fold(keys, ids)).all()
    ours, theirs = gumbel(*tensors, Arrays).numpy(), gumbel(keys, ids)
    # Float32 is coarse only in the lowest noise, which never wins a draw.
    assert np.abs(ours - theirs)[theirs > -2].max() < 1e-4
    extremes = unit_interval(torch.tensor([0, 2**31 - 1], dtype=torch.int32))
    assert 0 < extremes[0] < extremes[1] < 1


@pytest.mark.parametrize("top_k", [None, 10])
def test_a_draw_survives_infinite_logits_and_bfloat16(top_k):
    logits = torch.full((50, 30522), -torch.inf, dtype=torch.bfloat16)
    logits[:, 30001] = -80
    keys = torch.tensor(Stream(0).keys(np.arange(50)))
    assert drawn_ids(logits, keys, 1.0, top_k and Cut(top_k)).tolist() == [30001] * 50
