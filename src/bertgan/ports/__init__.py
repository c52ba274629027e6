"""x"""

from bertgan.ports.backend import Backend, Baseline, CausalModel, Classifier, Encoder, Judge
from bertgan.ports.decoder import Beams, Decoder, DecodingStep, Extension, Prompts, StepInputs
from bertgan.ports.discriminator import Discriminator, Term
from bertgan.ports.generator import Generator, Learnt, LogProbs, Resumable, Trainable, Update
from bertgan.ports.metric import Evaluation, Metric, Scores
from bertgan.ports.rows import Alignment, CopyHead, Copying, Rows
from bertgan.ports.sampler import Chains, Cut, Phase, Plan, Proposal, Sampler
from bertgan.ports.store import Log, Progress, Saveable, TrialStore
from bertgan.ports.text import (
    AnswerTokenizer,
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
    "Alignment",
    "AnswerTokenizer",
    "Backend",
    "Baseline",
    "Batch",
    "Beams",
    "Bools",
    "CausalModel",
    "Chains",
    "Classifier",
    "CopyHead",
    "Copying",
    "Cut",
    "Decoder",
    "DecodingStep",
    "Discriminator",
    "Encoder",
    "Evaluation",
    "Extension",
    "Floats",
    "Generator",
    "Ints",
    "Judge",
    "Keys",
    "Learnt",
    "Log",
    "LogProbs",
    "Metric",
    "Phase",
    "Plan",
    "Progress",
    "Prompts",
    "Proposal",
    "Resumable",
    "Rows",
    "Sampler",
    "Saveable",
    "Scores",
    "Spelling",
    "StepInputs",
    "Term",
    "Tokenizer",
    "Trainable",
    "TrialStore",
    "Update",
    "Vocabulary",
    "Writer",
]
