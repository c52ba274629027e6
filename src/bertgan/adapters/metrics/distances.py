"""How far apart two sets of vectors lie: the Fréchet distance, and MAUVE."""

import warnings

import numpy as np

from bertgan.ports.text import Floats, Ints

# These are the settings of Pillutla et al. (2021).
_VARIANCE_KEPT = 0.9
_POINTS_PER_CLUSTER = 10
_SCALING = 5
_MIXTURES = 25
_CLUSTERINGS = 5
_ITERATIONS = 20


def frechet(first: Floats, second: Floats) -> float:
    """Return the Fréchet distance between Gaussians fitted to the two sets of vectors.

    It is ``|μ₁ − μ₂|² + tr(Σ₁ + Σ₂ − 2 (Σ₁Σ₂)^½)``. Semeniuta et al. (2018) applied it to text.

    >>> points = np.array([[0.0, 0], [1, 0], [0, 2]])
    >>> round(frechet(points, points + [3, 4]), 6)
    25.0
    """
    # Σ = RᵀR, so the trace of the root is the sum of the singular values of R₁R₂ᵀ. That holds
    # with fewer points than dimensions too, where a matrix square root is unstable.
    means = [each.mean(0, dtype=float) for each in (first, second)]
    one, other = (
        np.asarray(np.linalg.qr((each - mean) / np.sqrt(len(each) - 1), "r"))
        for each, mean in zip((first, second), means, strict=True)
    )
    spread = np.sum(one**2) + np.sum(other**2) - 2 * np.linalg.norm(one @ other.T, "nuc")
    return max(0.0, float(np.sum((means[0] - means[1]) ** 2) + spread))


def mauve(first: Floats, second: Floats) -> float:
    """Return MAUVE (Pillutla et al., 2021): 0 if the sets share no cluster, and at most 1.

    The vectors should have unit length. The result is a mean over several clusterings.
    """
    points = _principal_components(np.concatenate([first, second]))
    count = max(2, round(min(len(first), len(second)) / _POINTS_PER_CLUSTER))
    areas = []
    for seed in range(_CLUSTERINGS):
        parts = np.split(_clusters(points, count, seed), [len(first)])
        areas.append(curve_area(*(np.bincount(p, minlength=count) / len(p) for p in parts)))
    return float(np.mean(areas))


def curve_area(p: Floats, q: Floats) -> float:
    """Return the area under MAUVE's divergence curve.

    The curve is ``(exp(−5 KL(q|r)), exp(−5 KL(p|r)))``, as the mixture ``r`` goes from q to p.

    >>> round(curve_area(np.array([0.3, 0.7]), np.array([0.3, 0.7])), 6)
    1.0
    """
    weights = np.linspace(1e-6, 1 - 1e-6, _MIXTURES)[:, None]
    mixtures = weights * p + (1 - weights) * q

    def closeness(each: Floats) -> Floats:
        some = each > 0
        found: Floats = np.exp(-_SCALING * np.log(each[some] / mixtures[:, some]) @ each[some])
        return found

    return float(np.trapezoid([1, *closeness(p)[::-1], 0], [0, *closeness(q)[::-1], 1]))


def _principal_components(points: Floats) -> Floats:
    centred = points - points.mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    explained = variances[::-1].cumsum()
    kept = 1 + int(np.argmax(explained >= _VARIANCE_KEPT * explained[-1]))
    components: Floats = centred @ axes[:, -kept:]
    return components


def _clusters(points: Floats, count: int, seed: int) -> Ints:
    from scipy.cluster.vq import kmeans2  # SciPy is slow to import

    starts = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    with warnings.catch_warnings():
        # Repeated texts leave some clusters empty, which does no harm.
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        labels: Ints = kmeans2(points, starts, _ITERATIONS, minit="matrix")[1]
    return labels
