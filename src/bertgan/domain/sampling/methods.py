"""The sampling methods that users can name."""

from bertgan.domain.sampling import all_at_once, ancestral, confidence, gibbs, left_to_right, sweep
from bertgan.domain.sampling.state import MethodSpec

METHODS: dict[str, MethodSpec] = {
    "gibbs": gibbs.METHOD,
    "sweep": sweep.METHOD,
    "short-sweep": sweep.SHORT,
    "left-to-right": left_to_right.METHOD,
    "all-at-once": all_at_once.METHOD,
    "ancestral": ancestral.METHOD,
    "confidence": confidence.METHOD,
    "lanes": ancestral.LANES,
}
