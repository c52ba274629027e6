"""Generate text with masked language models, train them adversarially, and judge the result."""

from bertgan.errors import BertganError
from bertgan.experiment import Experiment, Result
from bertgan.ports import Evaluation
from bertgan.reporting import write_report
from bertgan.study import Study, StudyResult

__all__ = [
    "BertganError",
    "Evaluation",
    "Experiment",
    "Result",
    "Study",
    "StudyResult",
    "write_report",
]
