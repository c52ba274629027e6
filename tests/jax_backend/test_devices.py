import pytest

import bertgan
from bertgan.backends import jax as backend
from bertgan.backends.jax import tuning
from bertgan.services import loaded


@pytest.mark.parametrize(
    ("flags", "gpus", "asked", "expected"),
    [
        ("avx2 avx512_bf16", [], "auto", "bfloat16"),
        ("avx2 avx512_bf16", [], "float32", "float32"),
        ("avx2 avx512_bf16", ["a GPU"], "auto", "float32"),
        ("avx2 avx512f", [], "auto", "float32"),
        (None, [], "auto", "float32"),
    ],
)
def test_auto_is_bfloat16_on_a_cpu_that_has_it_and_never_in_a_run(
    toy_bert, monkeypatch, tmp_path, flags, gpus, asked, expected
):
    monkeypatch.setattr(backend, "_gpus", lambda: gpus)
    monkeypatch.setattr(tuning, "_CPU_INFO", tmp_path / "cpuinfo")
    if flags:
        tuning._CPU_INFO.write_text(f"flags\t: {flags}\n")
    monkeypatch.setattr(loaded, "_WIDE", 16)  # the toy's width
    settings = {"backend": "jax", "device": "cpu", "precision": asked}
    assert bertgan.load(toy_bert, **settings)._loaded.backend.precision == expected
    in_a_run = loaded.LoadedModel(bertgan.Experiment(model=toy_bert, **settings).config).backend
    assert (in_a_run.precision, in_a_run.training_precision) == ("float32", "float32")
