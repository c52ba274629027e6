"""Generate text with masked language models, train them adversarially, and judge the result."""

from bertgan.errors import BertganError
from bertgan.experiment import Experiment, Result
from bertgan.ports import Evaluation

__all__ = ["BertganError", "Evaluation", "Experiment", "Result"]
