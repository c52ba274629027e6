"""All the metrics' scores for one set of samples."""

from collections.abc import Sequence

from bertgan.ports import Evaluation, Metric


def evaluate(
    samples: Sequence[str], metrics: Sequence[Metric], warnings: Sequence[str] = ()
) -> Evaluation:
    """Gather what each metric finds, after the ``warnings`` already known."""
    found = [metric.measure(samples) for metric in metrics]
    return Evaluation(
        count=len(samples),
        mean_length=sum(len(sample.split()) for sample in samples) / len(samples),
        scores={name: value for scores in found for name, value in scores.values.items()},
        signatures={name: text for scores in found for name, text in scores.signatures.items()},
        warnings=[*warnings, *(warning for scores in found for warning in scores.warnings)],
    )
