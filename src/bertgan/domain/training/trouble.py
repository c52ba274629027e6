"""Noticing, from the training log, that adversarial training is going wrong."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

#: A discriminator whose held-out AUC is below this has learnt next to nothing.
LEAST_AUC = 0.65
_WINDOW = 5


def _collapse(diversities: Sequence[float], step: int) -> str | None:
    if fmean(diversities[-_WINDOW:]) < 0.5 * fmean(diversities[:_WINDOW]):
        return (
            f"Diversity collapsed by training step {step}: the fakes had under half as many "
            "different tokens as at the start. Lower training.generator.rate, or raise "
            "training.mlm_weight, training.kl or training.minibatch."
        )
    return None


def _giveaways(shares: Sequence[float], step: int) -> str | None:
    if (share := fmean(shares[-_WINDOW:])) > 0.5:
        return (
            f"The discriminator has little to train on: around step {step}, {share:.0%} of the "
            "fakes were left out, because no real sentence would be split into such tokens. Set "
            "data.whole_words to false, and training.fakes to refill or sweep."
        )
    return None


def troubles(log: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Yield each warning once, as soon as a five-step mean of the log crosses its threshold."""
    checks = {"fake_diversity": _collapse, "giveaways": _giveaways}
    seen: dict[str, list[float]] = {key: [] for key in checks}
    for record in log:
        for key in [key for key in seen if key in record]:
            seen[key].append(record[key])
            if len(seen[key]) >= _WINDOW and (warning := checks[key](seen[key], record["step"])):
                del seen[key]
                yield warning


def useless(log: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return a warning if the log's last validation shows that a discriminator learnt nothing."""
    found = log[-1].get("validation", {}) if log else {}
    if found.get("auc", 1) >= LEAST_AUC:
        return []
    return [
        f"The discriminator can hardly tell real text from generated text: its held-out AUC is "
        f"{found['auc']:.2f}, where chance is 0.5. So this says little of what a good one would do."
    ]
