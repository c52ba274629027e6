"""Which device is chosen, on a machine whose GPUs are simulated."""

from types import SimpleNamespace

import pytest
import torch

from bertgan import BertganError
from bertgan.backends.torch import TorchBackend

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
