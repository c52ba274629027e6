"""The library changes nothing for the rest of a program, and ignores the program's settings."""

import os
import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import bertgan
from bertgan import BertganError, Experiment
from tests import toys


@contextmanager
def changed(setter, value, usual):
    setter(value)
    try:
        yield
    finally:
        setter(usual)


def settings_of(backend):
    if backend == "jax":
        import jax

        return {
            "x64": lambda: jax.enable_x64(True),
            "strict types": lambda: jax.numpy_dtype_promotion("strict"),
            "strict ranks": lambda: jax.numpy_rank_promotion("raise"),
            "checks": lambda: jax.debug_infs(True),
        }
    import torch

    return {
        "float16": lambda: changed(torch.set_default_dtype, torch.float16, torch.float32),
        "float64": lambda: changed(torch.set_default_dtype, torch.float64, torch.float32),
        "autocast": lambda: torch.autocast("cpu"),
        "no gradients": lambda: torch.set_grad_enabled(False),
        "inference": torch.inference_mode,
        "meta": lambda: torch.device("meta"),
        "products": lambda: changed(torch.set_float32_matmul_precision, "medium", "highest"),
        "numpy": lambda: np.errstate(all="raise"),
    }


@pytest.mark.parametrize("backend", ["torch", pytest.param("jax", marks=pytest.mark.slow)])
def test_the_callers_settings_change_no_result(backend, toy_bert, toy_gpt2, tmp_path):
    texts = list(dict.fromkeys(toys.sentences(30)))
    (table := tmp_path / "pairs.csv").write_text("q,a\n" + "".join(f"{t},{t[2:]}\n" for t in texts))
    common = {"model": toy_bert, "backend": backend, "device": "cpu", "training.epochs": 1}
    trials = [
        {"data.texts": texts, "sampling.count": 3, "scoring.judge": toy_gpt2},
        {"data": {"corpora": [table], "prompt_column": "q"}},
    ]

    def results(name):
        model = bertgan.load(toy_bert, backend=backend, device="cpu")
        found = [model.generate(20, length=5, seed=1), model.fill("a [MASK:1-2] b", seed=1)]
        for number, settings in enumerate(trials):
            result = Experiment(**common, **settings).run(tmp_path / f"{name}-{number}")
            found += [result.samples, result.training]
        return found

    usual = results("usual")
    for name, setting in settings_of(backend).items():
        with setting():
            assert results(name) == usual, name


def test_a_lowered_precision_of_products_is_given_back(toy_bert):
    import torch

    with changed(torch.set_float32_matmul_precision, "medium", "highest"):
        bertgan.generate(1, model=toy_bert, length=3, device="cpu")
        assert torch.get_float32_matmul_precision() == "medium"


def test_a_thread_that_first_uses_torch_during_sampling_has_all_its_threads():
    import torch

    from bertgan.backends.torch.threads import side_by_side

    def count_in_a_new_thread():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(torch.get_num_threads).result()

    def job():
        both.wait()
        counts.append((torch.get_num_threads(), count_in_a_new_thread()))
        yield

    counts, both = [], threading.Barrier(5)
    with changed(torch.set_num_threads, 5, torch.get_num_threads()):
        side_by_side([job() for _ in range(5)])
    assert counts == [(1, 5)] * 5


def test_an_unknown_device_is_refused_with_the_known_ones(toy_bert):
    with pytest.raises(BertganError, match=r"'mps': it should be auto, cpu, cuda or cuda:N\.$"):
        bertgan.load(toy_bert, device="mps")


_TRAIN = """
import csv, os, pathlib, sys, psutil, jax, torch, transformers, sklearn, torch._dynamo
from bertgan import Experiment, process

def settings():
    return dict(os.environ), dict(jax.config.values), csv.field_size_limit()

if sys.argv[3] == "claimed":
    process.claim()
before = settings()
corpus = pathlib.Path(sys.argv[2], "long.csv")
corpus.write_text("text\\n" + "a b c\\nd e\\nf\\n" * 20000)
for backend in "torch", "jax":
    Experiment(
        model=sys.argv[1], backend=backend, data={"corpora": [corpus]}, scoring={"judge": "none"},
        training={"epochs": 1, "batches": 1}, sampling={"count": 2},
    ).run(f"{sys.argv[2]}/{backend}")
megabytes = lambda: psutil.Process().memory_info().rss / 2**20
used = megabytes()
assert len([bytearray(8 * 2**20) for _ in range(100)]) == 100
print(settings() == before, megabytes() < used + 200)
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc's allocator is tuned")
@pytest.mark.parametrize(("owner", "untouched"), [("library", True), ("claimed", False)])
def test_only_bertgans_own_process_is_tuned(owner, untouched, toy_bert, tmp_path):
    tuned = ("JAX_", "ONEDNN_", "LRU_", "MALLOC_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(tuned)}
    command = [sys.executable, "-c", _TRAIN, toy_bert, tmp_path, owner]
    child = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert child.stdout.split() == [str(untouched)] * 2, child.stderr
