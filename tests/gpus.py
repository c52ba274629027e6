"""What a test may expect of a GPU, and of a machine without one."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import is_dataclass

import numpy as np
import pytest


def evidence():
    """Why this machine seems to have a GPU, or ``None``."""
    import jax
    import torch

    if torch.cuda.is_available():
        return "PyTorch sees a GPU"
    if jax.default_backend() == "gpu":
        return "JAX sees a GPU"
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not hidden and (program := shutil.which("nvidia-smi")):
        listing = subprocess.run([program, "-L"], capture_output=True, text=True).stdout
        if listing.startswith("GPU "):
            return "nvidia-smi lists a GPU"
    return None


def missing(problem, config):
    """End a test whose backend sees no GPU. It skips only where there is none to see."""
    if reason := "--require-gpu was given" if config.getoption("--require-gpu") else evidence():
        pytest.fail(f'{problem}\nBut {reason}. -m "not gpu" leaves these tests out.', pytrace=False)
    pytest.skip("needs a CUDA device")


def need_bfloat16(device):
    """Skip on a card older than Ampere, such as a T4 or a V100."""
    import torch

    if device != "cpu" and torch.cuda.get_device_capability()[0] < 8:
        pytest.skip("this GPU has no bfloat16 arithmetic")


def assert_repeats(found, expected, device, at="result"):
    """Training repeats bit for bit on a CPU, and within rounding on a GPU.

    A GPU adds up a scatter's terms in any order. Text and whole numbers must match on both.
    """
    if is_dataclass(expected):
        found, expected = vars(found), vars(expected)
    elif isinstance(expected, list | tuple):
        found, expected = dict(enumerate(found)), dict(enumerate(expected))
    if isinstance(expected, Mapping):
        assert found.keys() == expected.keys(), at
        for key in expected:
            assert_repeats(found[key], expected[key], device, f"{at}[{key!r}]")
    elif device != "cpu" and np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, 1e-3, 1e-4, equal_nan=False, err_msg=at)
    else:
        assert np.array_equal(found, expected), f"{at}: {found!r} != {expected!r}"


def pretend_to_record(monkeypatch):
    """Put a stand-in in the place of CUDA graphs, and return a list that gains each one recorded.

    Like a graph, it repeats the same operators on the same memory, and runs no Python between them.
    """
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    from bertgan.backends.torch import graphs

    reads = "_local_scalar_dense", "nonzero", "lift_fresh", "masked_select", "is_nonzero", "equal"

    class Graph(TorchDispatchMode):
        def __init__(self, work, *_):
            super().__init__()
            self.calls, self.replays = [], 0
            with self:
                self.outputs = work()
            recorded.append(self)

        def __torch_dispatch__(self, operator, types, given=(), options=None):
            if (name := operator.overloadpacket.__name__) in reads:
                pytest.fail(f"{name} needs the host")
            self.calls.append(
                (operator, given, options or {}, found := operator(*given, **options or {}))
            )
            return found

        @torch.no_grad()
        def __call__(self):
            # Recording has already done the work once, which on a GPU it would not have.
            for operator, given, options, found in self.calls if self.replays else ():
                if not operator.is_view:
                    new = operator(*given, **options)
                    for old, value in zip(tree_leaves(found), tree_leaves(new), strict=True):
                        if torch.is_tensor(old) and old is not value:
                            old.data.copy_(value)
            self.replays += 1
            return self.outputs

    recorded = []
    monkeypatch.setattr(graphs, "record", Graph)
    return recorded
