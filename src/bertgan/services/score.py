"""Scoring sets of samples against reference texts and against each other."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bertgan.adapters.files import corpora
from bertgan.adapters.files.texts import from_list
from bertgan.adapters.metrics.own import OwnMetric
from bertgan.adapters.progress import progress_context
from bertgan.bootstrap import find_backend, load_backend
from bertgan.config import Found, configure, refitted
from bertgan.domain import comparison
from bertgan.domain.evaluation import evaluate
from bertgan.domain.text import words
from bertgan.errors import BertganError
from bertgan.ports.metric import Evaluation
from bertgan.requests import Compare
from bertgan.services import metrics

#: A list of strings, or a file that is read with no options.
Texts = Iterable[str] | Path


def compare_sets(
    sets: Mapping[str, Texts], references: Any, request: Compare
) -> dict[str, Evaluation]:
    scoring = request.model_dump(include={"judge", "bleu_order", "cased", "tokens"})
    config = configure({"scoring": scoring, "backend": request.backend, "device": request.device})
    samples = read_sets(sets)
    unspaced = words.mostly_unspaced([text for texts in samples.values() for text in texts])
    settings = refitted(config, Found(unspaced=unspaced)).scoring
    if request.equal_lengths:
        samples = comparison.equal_lengths(samples, settings.tokens)
    elif request.equal_counts:
        samples = comparison.equal_counts(samples)
    training = request.training
    trained_on = None if training is None else from_list(training, "training").texts
    own = list(map(OwnMetric, request.metrics))
    get_backend = partial(load_backend, config)
    find_backend(config.backend)
    with progress_context(request.progress) as show:
        real = {name: each.sentences for name, each in corpora.load_references(references).items()}
        measures = metrics.counted(settings, real, trained_on)
        measures += metrics.embedding_metrics(
            str(request.embedder), real, get_backend, settings.cased, show
        )
        judge = metrics.find_judge(settings.judge)
        measures += metrics.judged(judge, get_backend, settings.judge_cased, show) + own
        found = {
            name: evaluate(texts, measures, (), settings.tokens) for name, texts in samples.items()
        }
    for evaluation in found.values():
        evaluation.warnings.extend(comparison.incomparable(found))
    return found


def read_sets(sets: Mapping[str, Texts]) -> dict[str, list[str]]:
    """Return each named set of samples as a list."""
    if not (isinstance(sets, Mapping) and sets):
        raise BertganError('Give each set of samples a name, as in {"ours": samples}.')
    return {name: from_list(texts, name).texts for name, texts in sets.items()}
