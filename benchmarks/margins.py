"""Whether a sampler, at some precision, writes as well as the author's 500 steps of Gibbs.

It shares its folder with ``benchmarks.passes``, and exits with 1 if a margin is missed.
"""

import sys

import numpy as np

from benchmarks.charts import publish
from benchmarks.passes import AUTHOR, MANY, UNSEEN, arguments, cell, measured
from bertgan.domain.sampling.methods import METHODS

# How far each figure may move, and in which direction it gets worse.
MARGINS = {
    "Log-perplexity": +0.05,
    "BLEU, BookCorpus": -1,
    "BLEU, WikiText": -1,
    "Self-unique bigrams": -1.5,
}


def verdict(label, ours, theirs):
    """A table of the two, and whether ours is within every margin."""
    lines = [f"| | {label} | The author's Gibbs, 500 | Difference | Margin | Within it |"]
    lines.append("|---|--:|--:|--:|--:|---|")
    for name in ours:
        gap = ours[name][0] - theirs[name][0]
        # Repetition may not rise by more than chance explains: two standard errors.
        margin = MARGINS.get(name) or 2 * np.hypot(ours[name][1], theirs[name][1])
        lines.append(
            f"| {name} | {cell(*ours[name])} | {cell(*theirs[name])} | {gap:+.3f} | {margin:+.2f} "
            f"| {'yes' if gap / margin <= 1 else 'no'} |"
        )
    return lines, not any(line.endswith("| no |") for line in lines)


def main(sampler, **where):
    arm = sampler, METHODS[sampler].steps(40)
    arms, ngrams = measured(**where, counts={arm: MANY})
    figures = (arms[key].figures(ngrams, MANY) for key in (arm, AUTHOR))
    lines, close = verdict(f"{sampler.capitalize()}, {arm[1]} passes", *figures)
    publish(f"{sampler}-{where['precision']}", lines)
    return close


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sampler", choices=UNSEEN, default="sweep")
    sys.exit(0 if main(**vars(parser.parse_args())) else 1)
