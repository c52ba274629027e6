"""Which device is chosen, on a machine whose GPUs are simulated."""

from types import SimpleNamespace

import pytest
import torch

import bertgan
from bertgan import BertganError
from bertgan.backends.torch import TorchBackend
from bertgan.services import loaded

CUDA_13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"
V100, T4, L4, FUTURE = (7, 0), (7, 5), (8, 9), (13, 0)


def simulate(monkeypatch, built, *gpus):
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: len(gpus),
        "get_arch_list": built.split,
        "get_device_capability": gpus.__getitem__,
        "get_device_properties": lambda _: SimpleNamespace(name="GPU", total_memory=1, major=7),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)


@pytest.mark.parametrize(
    ("built", "gpus", "device"),
    [
        (CUDA_13, [T4], "cuda (GPU)"),
        (CUDA_13, [L4], "cuda (GPU)"),
        (CUDA_13, [V100], "cpu"),
        (CUDA_13, [V100, T4], "cuda:1 (GPU)"),
        (CUDA_13, [FUTURE], "cpu"),
        (f"{CUDA_13} compute_120", [FUTURE], "cuda (GPU)"),
        ("gfx90a gfx942", [(9, 4)], "cuda (GPU)"),
    ],
)
def test_auto_takes_a_gpu_that_pytorch_has_kernels_for(monkeypatch, caplog, built, gpus, device):
    simulate(monkeypatch, built, *gpus)
    assert TorchBackend("auto", "auto").device == device
    assert ("no kernels" in caplog.text) == (device == "cpu")


def test_a_gpu_with_no_kernels_is_refused_if_it_is_named(monkeypatch):
    simulate(monkeypatch, CUDA_13, V100)
    with pytest.raises(BertganError, match="no kernels for the device cuda"):
        TorchBackend("cuda", "auto")


@pytest.mark.parametrize(
    ("instructions", "width", "asked", "expected"),
    [
        ("avx512_bf16", 16, "auto", "bfloat16"),
        ("amx_bf16", 16, "auto", "bfloat16"),
        ("avx512_f", 16, "auto", "float32"),
        ("amx_bf16", 17, "auto", "float32"),
        ("amx_bf16", 16, "float32", "float32"),
    ],
)
def test_auto_is_bfloat16_only_for_a_wide_model_on_such_a_cpu_and_never_in_a_run(
    toy_bert, monkeypatch, instructions, width, asked, expected
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {instructions: True})
    monkeypatch.setattr(loaded, "_WIDE", width)  # the toy's is 16
    settings = {"device": "cpu", "precision": asked}
    assert bertgan.load(toy_bert, **settings)._loaded.backend.precision == expected
    in_a_run = loaded.LoadedModel(bertgan.Experiment(model=toy_bert, **settings).config)
    assert in_a_run.backend.precision == "float32"
