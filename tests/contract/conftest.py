"""Every test in this folder runs on every backend and device."""

import pytest
from bertgan.bootstrap import Adapters

from bertgan import BertganError, Experiment
from tests import gpus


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
def backend(where, pytestconfig):
    try:
        return Adapters(Experiment(**where).config).backend
    except BertganError as error:
        if where["device"] == "cpu":
            raise
        problem = str(error)
    gpus.missing(problem, pytestconfig)


@pytest.fixture(scope="session")
def coarse_backend(backend, where):
    gpus.need_bfloat16(where["device"])
    return Adapters(Experiment(**where | {"precision": "bfloat16"}).config).backend
