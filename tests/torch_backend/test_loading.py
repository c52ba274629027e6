"""Loading fetches no code, keeps no more than it needs, and is safe from several threads."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from transformers import AutoModelForMaskedLM, modeling_utils
from transformers.integrations import hub_kernels

from bertgan.backends.torch import TorchBackend
from bertgan.backends.torch.loading import load
from bertgan.backends.torch.stock_training import keyed_dropout
from bertgan.domain.training.proposals import propose
from bertgan.errors import BertganError
from bertgan.ports.text import Batch
from tests.hand_plans import plan_of, run
from tests.toys import CLS, MASK, SEP

CPU, BACKEND = torch.device("cpu"), TorchBackend("cpu", "float32")
BATCH, SITES = Batch(np.array([[CLS, MASK, SEP]]), np.array([3])), np.array([[1]])


@pytest.fixture
def fetched(monkeypatch):
    """The names of the kernels asked for. None gets as far as the network."""
    names = []

    def refuse(name, *arguments, **keywords):
        names.append(name)
        raise OSError("offline")

    monkeypatch.setattr(hub_kernels, "get_kernel_hub", refuse, raising=False)
    # On a GPU, this one swaps layers for kernels from the Hub.
    monkeypatch.setattr(modeling_utils, "kernelize", lambda *a, **k: names.append("layers"))
    return names


def with_config(folder, tmp_path, **changes):
    path = shutil.copytree(folder, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path.parent


def test_training_swaps_in_no_kernel(fetched, toy_bert):
    propose(BACKEND.generator(toy_bert), BATCH, SITES, 3, dropout=1)
    assert not fetched


@pytest.mark.parametrize("name", ["kernels-community/flash-attn2", "flash_attention_2"])
def test_an_attention_kernel_in_config_json_is_ignored(fetched, toy_bert, tmp_path, name):
    folder, plan = with_config(toy_bert, tmp_path, attn_implementation=name), plan_of([5, 7])
    ours, usual = (BACKEND.generator(each).sampler() for each in (folder, toy_bert))
    assert (run(ours, plan), fetched) == (run(usual, plan), [])


def test_no_model_of_text_fetches_its_own_kernel_where_there_is_a_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    sources = (Path(transformers.__file__).parent / "models").glob("*/modeling_*.py")
    fetching = re.compile(r"\b(get_kernel|lazy_load_kernel)\(")
    kinds = {path.parent.name for path in sources if fetching.search(path.read_text("utf-8"))}
    assert "yoso" in kinds
    for kind in kinds - {"sam3_video"}:
        (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
        with pytest.raises(BertganError, match="downloads code to run"):
            load(AutoModelForMaskedLM, tmp_path, CPU)


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "distilbert"])
@pytest.mark.parametrize("saved_as", [torch.float32, torch.float16])
def test_a_model_read_from_its_file_is_the_one_that_transformers_loads(kind, saved_as, tmp_path):
    shape = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 12}
    stock = AutoModelForMaskedLM.from_config(transformers.AutoConfig.for_model(kind, **shape))
    for weight in stock.parameters():
        weight.data.normal_(generator=torch.Generator().manual_seed(weight.numel()))
    stock.to(saved_as).save_pretrained(tmp_path)
    ids, stock = torch.tensor([[0, 5, 7, 2]]), load(AutoModelForMaskedLM, tmp_path, CPU)
    inputs = ids, None, torch.arange(4)[None]
    ours = BACKEND.sampler(tmp_path)._model(*inputs)
    torch.testing.assert_close(ours, stock(ids).logits, atol=1e-4, rtol=1e-4)


def meet(barrier):
    """Whether the other thread came here too, before this one gave up waiting."""
    with suppress(threading.BrokenBarrierError):
        barrier.wait(0.3)
        return True
    return False


def test_threads_load_one_at_a_time(toy_bert):
    barrier, met = threading.Barrier(2), []

    class Kind:
        @staticmethod
        def from_pretrained(*arguments, **keywords):
            met.append(meet(barrier))
            return AutoModelForMaskedLM.from_pretrained(*arguments, **keywords)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: load(Kind, toy_bert, CPU), range(2)))
    assert met == [False, False]


def test_each_thread_gets_the_dropout_of_its_own_key(toy_bert):
    barrier, models = (
        threading.Barrier(2),
        [load(AutoModelForMaskedLM, toy_bert, CPU) for _ in "ab"],
    )

    def mask(model, key):
        with keyed_dropout(model, key):
            meet(barrier)
            kept = torch.dropout(torch.ones(100), 0.5, train=True).tolist()
            meet(barrier)
        return kept

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(mask, models, [1, 2]))
    barrier.abort()
    assert together == list(map(mask, models, [1, 2]))
