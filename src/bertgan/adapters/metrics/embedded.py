"""Scores that compare two sets of texts by their embeddings."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bertgan.adapters.metrics.counts import checksum
from bertgan.adapters.metrics.distances import frechet, mauve
from bertgan.domain.noise import Stream
from bertgan.ports.metric import Scores
from bertgan.ports.text import Floats

# Both scores need at least two texts in each set. MAUVE's authors advise thousands.
_MIN_TEXTS, _RELIABLE_TEXTS = 2, 1000
_SCORES = {"mauve": mauve, "frechet": frechet}


class EmbeddedMetric:
    """MAUVE and the Fréchet distance from the samples to each reference corpus.

    Both depend on the number of texts, so ``n`` samples are compared with ``n`` references. Another
    ``n`` references are scored in the same way, as ``mauve_real`` and ``frechet_real``.
    """

    def __init__(
        self,
        embed: Callable[[Sequence[str]], list[Floats]],
        references: Mapping[str, Sequence[str]],
        label: str,
        cased: bool = False,
    ) -> None:
        self._embed, self._references, self._cased = embed, references, cased
        self._signature = f"embedder:{label}|case:{'mixed' if cased else 'lower'}"
        self._real: dict[tuple[str, int], tuple[Floats, dict[str, float]]] = {}

    def measure(self, samples: Sequence[str]) -> Scores:
        counts = {name: min(len(samples), len(t) // 2) for name, t in self._references.items()}
        scores = Scores()
        vectors = self._vectors(samples, max(counts.values()))
        for name, count in counts.items():
            references = self._references[name]
            found: dict[str, float] = {}
            if count >= _MIN_TEXTS:
                target, real = self._real_text(name, count)
                found = real | {key: f(vectors[:count], target) for key, f in _SCORES.items()}
            signature = f"samples:{count}|refs:{len(references)}|sha256:{checksum(references)}"
            for key in (f"{score}{suffix}" for score in _SCORES for suffix in ("", "_real")):
                scores.values[f"{key}/{name}"] = found.get(key)
                scores.signatures[f"{key}/{name}"] = f"{self._signature}|{signature}"
            if count < _RELIABLE_TEXTS:
                scores.warnings.append(
                    f"mauve/{name} and frechet/{name} are {'rough' if found else 'undefined'}, "
                    f"with only {count} texts a side. Give at least {_RELIABLE_TEXTS:,} samples "
                    f"and {2 * _RELIABLE_TEXTS:,} references."
                )
        return scores

    def _real_text(self, name: str, count: int) -> tuple[Floats, dict[str, float]]:
        """Return ``count`` references' embeddings, and the scores of ``count`` other references."""
        if (name, count) not in self._real:
            target, others = np.split(self._vectors(self._references[name], 2 * count), 2)
            real = {f"{key}_real": score(others, target) for key, score in _SCORES.items()}
            self._real[name, count] = target, real
        return self._real[name, count]

    def _vectors(self, texts: Sequence[str], count: int) -> Floats:
        """Embed ``count`` of the texts, chosen at random because a file may be sorted."""
        chosen = [texts[n] for n in Stream(0).split("embedded").permutation(len(texts))[:count]]
        return np.array(self._embed(chosen if self._cased else [text.lower() for text in chosen]))
