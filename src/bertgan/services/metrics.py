"""Building the metrics that the scoring settings ask for."""

from collections.abc import Callable, Mapping, Sequence

from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.tokenizers import CausalTokenizer
from bertgan.adapters.metrics.copying import Copying
from bertgan.adapters.metrics.embedded import EmbeddedMetric
from bertgan.adapters.metrics.ngrams import NgramMetric
from bertgan.adapters.metrics.perplexity import Perplexity
from bertgan.adapters.models.embedder import Embedder
from bertgan.config.settings import ScoringSettings
from bertgan.errors import BertganError, python_or_cli
from bertgan.ports import Backend, Metric
from bertgan.ports.store import Progress
from bertgan.services.drawing import budget
from bertgan.thesis import fairseq

JudgeFiles = Checkpoint | fairseq.FairseqJudge


def counted(
    scoring: ScoringSettings,
    references: Mapping[str, Sequence[str]],
    trained_on: Sequence[str] | None = None,
) -> list[Metric]:
    """Return the metrics that count n-grams, and so need no model."""
    cased, tokens = scoring.cased, scoring.tokens
    ngrams = NgramMetric(references, bleu_order=scoring.bleu_order, cased=cased, tokens=tokens)
    return [ngrams, *([Copying(trained_on, cased=cased, tokens=tokens)] if trained_on else [])]


def embedding_metrics(
    name: str,
    references: Mapping[str, Sequence[str]],
    backend: Callable[[], Backend],
    cased: bool,
    progress: Progress,
) -> list[Metric]:
    """Load the embedder, if any, and return the metric for MAUVE and the Fréchet distance."""
    if name == "none":
        return []
    if not references:
        raise BertganError(
            "An embedder compares the samples with real text. Name some with "
            + python_or_cli("references.", "--ref.")
        )
    checkpoint = checkpoints.fetch(name)
    embed = Embedder(checkpoint, backend(), progress)
    return [EmbeddedMetric(embed, references, checkpoint.label, cased)]


def find_judge(name: str, revision: str | None = None) -> JudgeFiles | None:
    if name.startswith(fairseq.PREFIX):
        return fairseq.FairseqJudge(name)
    return None if name == "none" else checkpoints.fetch(name, revision)


def judged(
    judge: JudgeFiles | None, backend: Callable[[], Backend], cased: bool, progress: Progress
) -> list[Metric]:
    """Load the judge, if any, and return the perplexity metric."""
    if not judge:
        return []
    if isinstance(judge, fairseq.FairseqJudge):
        return [fairseq.FairseqPerplexity(judge, progress, cased)]
    return [perplexity(judge, backend(), cased, progress)]


def perplexity(judge: Checkpoint, device: Backend, cased: bool, progress: Progress) -> Perplexity:
    model = device.causal(judge.folder)
    tokens = CausalTokenizer(judge.folder, judge.config)
    size = budget.judge_batch_tokens(device, judge)
    return Perplexity(
        model,
        tokens,
        tokens.start,
        judge.positions,
        judge.label,
        progress,
        cased,
        size,
        tokens.unknown,
    )
