"""The settings whose value ``auto`` is worked out from the others."""

from collections.abc import Collection
from typing import Any

from bertgan.config.settings import Config
from bertgan.domain.sampling.methods import METHODS

BY_DEFAULT = ("sampling.steps", "sampling.burn_in_share", "validation.steps")
KEYS = (*BY_DEFAULT, "training.clipping", "training.generator.epsilon")


def values(config: Config, auto: Collection[str]) -> dict[str, Any]:
    """A value for each key in ``auto``. What ``config`` holds for those keys is not read."""
    method, longest = METHODS[config.sampling.sampler], config.sampling.longest(config.data)
    steps = method.steps(longest) if "sampling.steps" in auto else config.sampling.steps
    # Validation samples are as long as real sentences, which may be longer than the others.
    needed = method.fewest(config.data.max_ids - 2)
    # The thesis's gradient is scaled by token ids. Its large ε would stall the other estimators.
    by_ids = config.training.estimator in ("thesis", "blind") and not config.own.objective
    found = {
        "sampling.steps": steps,
        "sampling.burn_in_share": method.burn_in_share(longest, steps),
        "validation.steps": steps if config.own.plan else max(steps, needed),
        "training.clipping": "twice" if by_ids else "once",
        "training.generator.epsilon": 1e-3 if by_ids else 1e-8,
    }
    return {key: found[key] for key in auto}
