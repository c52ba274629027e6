"""What the domain asks of the world, and the data that crosses.

Only NumPy arrays and frozen dataclasses cross a port; framework tensors never do. A *site* is an
index into a row of ids, in which site 0 holds the start token.
"""

from bertgan.ports.answers import Answers, Pairs, Prompts
from bertgan.ports.models import (
    Backend,
    Baseline,
    CausalModel,
    Chains,
    Classifier,
    Cut,
    Discriminator,
    Encoder,
    Generator,
    Judge,
    Phase,
    Plan,
    Proposal,
    Resumable,
    Sampler,
    Term,
    Trainable,
    Update,
)
from bertgan.ports.runs import Evaluation, Log, Metric, Progress, Saveable, Scores, TrialStore
from bertgan.ports.text import (
    Batch,
    Bools,
    Floats,
    Ints,
    Keys,
    Spelling,
    Tokenizer,
    Vocabulary,
    Writer,
)

__all__ = [
    "Answers",
    "Backend",
    "Baseline",
    "Batch",
    "Bools",
    "CausalModel",
    "Chains",
    "Classifier",
    "Cut",
    "Discriminator",
    "Encoder",
    "Evaluation",
    "Floats",
    "Generator",
    "Ints",
    "Judge",
    "Keys",
    "Log",
    "Metric",
    "Pairs",
    "Phase",
    "Plan",
    "Progress",
    "Prompts",
    "Proposal",
    "Resumable",
    "Sampler",
    "Saveable",
    "Scores",
    "Spelling",
    "Term",
    "Tokenizer",
    "Trainable",
    "TrialStore",
    "Update",
    "Vocabulary",
    "Writer",
]
