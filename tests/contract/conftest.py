"""Every test in this folder runs on every backend and device."""

import pytest

from bertgan import BertganError, Experiment
from bertgan.bootstrap import Adapters


@pytest.fixture(
    scope="session",
    params=[
        ("torch", "cpu"),
        ("jax", "cpu"),
        pytest.param(("torch", "cuda"), marks=pytest.mark.gpu),
        pytest.param(("jax", "cuda"), marks=pytest.mark.gpu),
    ],
    ids="-".join,
)
def where(request):
    backend, device = request.param
    return {"backend": backend, "device": device, "precision": "float32"}


@pytest.fixture(scope="session")
def backend(where):
    try:
        return Adapters(Experiment(**where).config).backend
    except BertganError:
        if where["device"] == "cpu":
            raise
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def coarse_backend(backend, where):
    return Adapters(Experiment(**where | {"precision": "bfloat16"}).config).backend
