import pytest

from bertgan import Experiment, Study


@pytest.fixture(scope="session")
def serial(toy_settings, tmp_path_factory):
    """A study of seeds 1 to 3, long enough for a test to catch a trial in training."""
    # At the toy's own rate, so many steps would collapse every seed to the same text.
    changes = {"training.epochs": 30, "training.generator.rate": 1e-4}
    experiment = Experiment(**toy_settings, **changes)
    return Study(experiment, [1, 2, 3]).run(tmp_path_factory.mktemp("a") / "study", progress=False)
