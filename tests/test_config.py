from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w

from bertgan import BertganError, Experiment, Study
from bertgan.config import Config, flatten
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.loaded import LoadedModel


def test_the_finetune_preset_is_the_defaults():
    settings = Experiment.from_preset("finetune").config.model_dump()
    assert settings == Experiment().config.model_dump() | {"preset": "finetune"}


def test_changing_one_setting_keeps_the_rest_of_its_section():
    config = Experiment.from_preset("coco", training={"generator": {"epsilon": 0.5}}).config
    assert (config.training.generator.epsilon, config.training.generator.rate) == (0.5, 2e-4)


def test_a_file_may_build_on_a_preset_and_come_from_notepad(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfpreset = "tiny"\r\n[sampling]\r\ncount = 3\r\n')
    expected = Experiment.from_preset("tiny", seed=4, sampling={"count": 3})
    assert Experiment.from_file(path, seed=4).config == expected.config


def test_a_preset_builds_on_the_one_that_it_names():
    coco, critic = (Experiment.from_preset(name).config for name in ("coco", "critic"))
    assert (critic.preset, critic.model, critic.data) == ("critic", coco.model, coco.data)
    assert (coco.sampling.count, critic.sampling.count) == (10000, 2000)


def test_numpys_numbers_are_taken_for_any_setting(tmp_path):
    def in_numpy(value):
        if isinstance(value, list) and value and not isinstance(value[0], str):
            return np.array(value)
        kinds = {bool: np.bool_, int: np.int64, float: np.float32}
        return kinds[type(value)](value) if type(value) in kinds else value

    config, file = Experiment.from_preset("critic").config, tmp_path / "config.toml"
    file.write_text(tomli_w.dumps(config.model_dump()))
    given = {key: in_numpy(v) for key, v in flatten(config.model_dump(mode="json")).items()}
    for experiment in Experiment(**given), Experiment.from_file(file, **given):
        assert experiment.config.model_dump_json() == config.model_dump_json()
    assert repr(Study(Experiment(), np.arange(3)).seeds) == "(0, 1, 2)"
    with pytest.raises(BertganError, match="a list of numbers"):
        Study(Experiment(), np.int64(3))


@pytest.mark.parametrize(
    "changes",
    [
        {"training.epochs": 5_000_000},
        {"training.epochs": 1_000_000},
        {"critic.samples": 1_000_000, "critic.epochs": 6},
    ],
)
def test_too_long_a_training_is_refused_before_any_weights_load(toy_settings, changes):
    settings = {"training.batches": "all", "backend": "jax", "device": "cuda:99"} | changes
    with pytest.raises(BertganError, match=r"5,?000,?000"):
        Experiment(**toy_settings | settings).check()


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bert").mkdir()
    config = Experiment(model="bert", data={"corpora": ["mine=a.txt", "tbc"]}).config
    assert config.model == str(tmp_path / "bert")
    assert config.data.corpora == (f"mine={tmp_path / 'a.txt'}", "tbc")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sampling": {"cuont": 3}}, "Did you mean sampling.count"),
        ({"epochs": 3}, "Did you mean training.epochs"),
        ({"sampling.count": 0}, "sampling.count = 0: it should be greater"),
        ({"sampling.temperature": float("nan")}, "sampling.temperature"),
        ({"sampling.batch_size": "big"}, "sampling.batch_size = 'big'.*'auto'"),
        ({"training.estimator": "magic"}, "training.estimator.*'thesis'"),
        ({"data.min_ids": 50, "data.max_ids": 9}, "min_ids must not be above max_ids"),
        ({"device": "gpu"}, "device = 'gpu'.*cuda"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(BertganError, match=message):
        Experiment(**settings)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[1] / "docs/reference/settings.md").read_text("utf-8")
    keys = {key.replace(".discriminator.", ".generator.") for key in flatten(Config().model_dump())}
    assert [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, (500, 500)),
        ({"sampling.length": 16}, (200, 200)),
        ({"sampling.sampler": "sweep"}, (50, 50)),
        ({"sampling.sampler": "left-to-right"}, (40, 40)),
        ({"sampling.sampler": "all-at-once", "validation.steps": 3}, (10, 3)),
        ({"sampling.sampler": "ancestral"}, (40, 40)),
        ({"sampling.sampler": "confidence"}, (10, 10)),
        ({"sampling.steps": 7}, (7, 7)),
    ],
)
def test_steps_follow_the_sampler_unless_given(settings, steps):
    config = Experiment.from_preset("thesis", **settings).config
    assert (config.sampling.steps, config.validation.steps) == steps


@pytest.mark.parametrize(
    ("gpu_memory", "sampling", "least", "most"),
    [
        (0, {}, 32, 32),
        (80e9, {}, 1000, 1024),
        (80e9, {"sampler": "sweep"}, 1000, 1024),
        # 500 sites of 30,522 logits are 61 MB a sample.
        (8e9, {"sampler": "all-at-once", "length": 500}, 1, 32),
        (8e9, {"batch_size": 5000}, 5000, 5000),
    ],
)
def test_the_batch_suits_the_device(random_tiny, gpu_memory, sampling, least, most):
    config = Experiment.from_preset("thesis", model=random_tiny, sampling=sampling).config
    model = LoadedModel(config)
    model.backend = SimpleNamespace(gpu_memory=int(gpu_memory), free_memory=lambda: int(gpu_memory))
    assert least <= Sampling.of(model, config.sampling).batches(config.sampling.length).size <= most
