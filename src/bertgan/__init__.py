"""Generate text with masked language models, train them adversarially, and judge the result."""

from bertgan.domain.filling import Fill
from bertgan.errors import BertganError
from bertgan.experiment import Experiment, Result
from bertgan.generating import fill, generate
from bertgan.model import MaskedLM, load
from bertgan.ports import Evaluation, Metric, Scores
from bertgan.report.folders import write_report
from bertgan.scoring import compare, read_texts, score, score_each
from bertgan.study import Study, StudyResult

__all__ = [
    "BertganError",
    "Evaluation",
    "Experiment",
    "Fill",
    "MaskedLM",
    "Metric",
    "Result",
    "Scores",
    "Study",
    "StudyResult",
    "compare",
    "fill",
    "generate",
    "load",
    "read_texts",
    "score",
    "score_each",
    "write_report",
]
