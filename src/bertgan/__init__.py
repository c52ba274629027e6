"""Generate text with masked language models, train them adversarially, and judge the result."""

from bertgan.adapters.files.rows import Reading
from bertgan.api.experiment import Experiment, Result
from bertgan.api.model import MaskedLM, answer, augment, augment_file, fill, generate, load
from bertgan.api.report import Report, write_report
from bertgan.api.scoring import (
    compare,
    read_texts,
    score,
    score_answers,
    score_each,
    write_scores,
    write_sheet,
)
from bertgan.api.study import Study, StudyResult
from bertgan.domain.filling import Fill
from bertgan.errors import BertganError
from bertgan.ports import Metric
from bertgan.ports.metric import Evaluation, Scores

__all__ = [
    "BertganError",
    "Evaluation",
    "Experiment",
    "Fill",
    "MaskedLM",
    "Metric",
    "Reading",
    "Report",
    "Result",
    "Scores",
    "Study",
    "StudyResult",
    "answer",
    "augment",
    "augment_file",
    "compare",
    "fill",
    "generate",
    "load",
    "read_texts",
    "score",
    "score_answers",
    "score_each",
    "write_report",
    "write_scores",
    "write_sheet",
]
