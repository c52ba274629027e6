"""Every test in this folder runs on every backend and device."""

import pytest

from bertgan import BertganError, Experiment
from bertgan.bootstrap import load_backend
from tests import gpus


@pytest.fixture(
    scope="session",
    params=[
        ("torch", "cpu"),
        pytest.param(("jax", "cpu"), marks=pytest.mark.slow),  # nearly all compiling
        pytest.param(("torch", "cuda"), marks=pytest.mark.gpu),
        pytest.param(("jax", "cuda"), marks=pytest.mark.gpu),
    ],
    ids="-".join,
)
def where(request):
    backend, device = request.param
    return {"backend": backend, "device": device, "precision": "float32"}


@pytest.fixture(scope="session")
def backend(where, pytestconfig):
    try:
        return load_backend(Experiment(**where).config)
    except BertganError as error:
        if where["device"] == "cpu":
            raise
        problem = str(error)
    gpus.missing(problem, pytestconfig)


@pytest.fixture(scope="session")
def coarse_backend(backend, where):
    gpus.need_bfloat16(where["device"])
    return load_backend(Experiment(**where | {"precision": "bfloat16"}).config)
