from collections import Counter

import jax
import pytest


@pytest.fixture
def compiled():
    """How often each program has compiled in the test."""
    counts = Counter()

    def count(event, seconds, fun_name="", **details):
        if event.endswith("backend_compile_duration"):
            counts[fun_name.removeprefix("jit(").removesuffix(")")] += 1

    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(count)
    yield counts
    jax.monitoring.unregister_event_duration_listener(count)
