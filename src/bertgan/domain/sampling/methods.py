"""The sampling methods that users can name."""

from bertgan.domain.sampling import (
    all_at_once,
    ancestral,
    confidence,
    gibbs,
    lanes,
    left_to_right,
    short_sweep,
    sweep,
)
from bertgan.domain.sampling.state import Named

METHODS: dict[str, Named] = {
    "gibbs": gibbs.METHOD,
    "sweep": sweep.METHOD,
    "short-sweep": short_sweep.METHOD,
    "left-to-right": left_to_right.METHOD,
    "all-at-once": all_at_once.METHOD,
    "ancestral": ancestral.METHOD,
    "confidence": confidence.METHOD,
    "lanes": lanes.METHOD,
}
#: Those that draw each site once, and so take no more steps than a batch's longest row has sites.
ONCE = ("ancestral", "lanes")
