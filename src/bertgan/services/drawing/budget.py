"""Choosing batch sizes that fit in memory, and checking lengths against a model's limit."""

from dataclasses import dataclass

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import family_of
from bertgan.adapters.progress import warn
from bertgan.config.settings import SamplingSettings
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.errors import BertganError
from bertgan.ports import Backend
from bertgan.requests import BatchOptions
from bertgan.services.loaded import LoadedModel

# On a CPU, a small batch keeps its activations in cache. A GPU can take all of a trial's samples.
_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 1024
_JUDGE_TOKENS_ON_CPU, _JUDGE_TOKENS_ON_GPU = 512, 32_768
_ANSWERS_ON_CPU = 192
_BATCHES_PER_BLOCK = 8
_MAX_CANDIDATES_PER_BLOCK = 8192
_BATCH_BYTES_ON_CPU = 2 * 2**30
_MOST_BYTES_ON_CPU = 32 * 2**30
# One batch's plan may draw this many tokens. The preset "thesis" needs 500,000 for 1,000 samples.
_MOST_DRAWS = 20_000_000
_FEWER_CANDIDATES = "Use fewer candidates, a shorter length, a smaller model, or the device cpu."


@dataclass(frozen=True)
class Work:
    """The size of a sampling job."""

    rows: int
    #: The most tokens in a row.
    length: int
    #: The most positions that one step samples in a row.
    sites: int
    steps: int
    #: How many candidates are sampled for each row. A row's particles all share one plan.
    candidates: int = 1


def batches(
    model: LoadedModel, sampling: SamplingSettings | BatchOptions, work: Work
) -> AdaptiveBatchSize:
    """Return the user's batch size, or else the device's best that fits in half its free memory."""
    config = model.checkpoint.config
    wanted = sampling.batch_size
    chosen = 1 if wanted == "auto" else min(wanted, work.rows * work.candidates)
    check_draws(max(chosen, work.candidates) * work.steps * work.sites, work.candidates)
    # A step holds about five arrays of logits, and a causal baseline holds a key-value cache.
    logits = (5 * work.sites + (0 if family_of(config) else work.length)) * config["vocab_size"]
    cache = 4 * model.checkpoint.layers * work.length * model.checkpoint.width
    bytes_each = 4 * max(logits, cache)
    on_gpu = model.backend.gpu_memory > 0
    if wanted == "auto":
        available = model.backend.free_memory() // 2 if on_gpu else _BATCH_BYTES_ON_CPU
        best = _BATCH_ON_GPU if on_gpu else _BATCH_ON_CPU
        wanted = max(
            1, min(available // bytes_each, best, _MOST_DRAWS // (work.steps * work.sites))
        )
    elif not on_gpu and chosen * bytes_each > _MOST_BYTES_ON_CPU:
        raise BertganError(
            f"A batch of {chosen:,} samples would take about {chosen * bytes_each / 1e9:,.0f} GB. "
            "Lower the batch size, or leave it out."
        )
    return AdaptiveBatchSize(
        wanted, _FEWER_CANDIDATES if work.candidates > 1 else AdaptiveBatchSize.cure, warn
    )


def prompt_batch_size(
    model: LoadedModel, request: BatchOptions, answers: int, longest: int, prompt: int = 0
) -> int:
    """Return the batch size for decoding: the user's, or else the most prompts that fit.

    Each prompt has up to ``prompt`` tokens, and ``answers`` beams or samples of up to ``longest``.
    """
    if request.batch_size != "auto":
        return request.batch_size
    checkpoint = model.checkpoint
    # transformers' cache has a copy of the prompt for each beam.
    sites = answers * longest + prompt * (1 if checkpoint.masked else answers)
    cache, logits = 2 * checkpoint.layers * checkpoint.width, checkpoint.config.get("vocab_size", 0)
    bytes_each = 4 * (sites * (cache + 32 * answers) + 5 * answers * logits)
    if not model.backend.gpu_memory:
        return max(1, min(_BATCH_BYTES_ON_CPU // bytes_each, _ANSWERS_ON_CPU // answers))
    return max(1, min(model.backend.free_memory() // 2 // bytes_each, _BATCH_ON_GPU))


def block(backend: Backend, batch_size: int, varied: bool, candidates: int = 1) -> int:
    """Return how many rows to process in one block.

    On a CPU, rows of ``varied`` lengths are taken several batches at a time, so that sorting them
    by length saves padding.
    """
    rows = batch_size * (_BATCHES_PER_BLOCK if varied and not backend.gpu_memory else 1)
    return rows if candidates == 1 else min(rows, _MAX_CANDIDATES_PER_BLOCK // candidates)


def judge_batch_tokens(backend: Backend, judge: Checkpoint) -> int:
    """Return how many tokens a perplexity model scores at once, given three arrays of logits."""
    if not backend.gpu_memory:
        return _JUDGE_TOKENS_ON_CPU
    bytes_each = 3 * 4 * int(judge.config.get("vocab_size", 50_000))
    return max(1, min(backend.free_memory() // 2 // bytes_each, _JUDGE_TOKENS_ON_GPU))


def check_fits(setting: str, value: int, limit: int, model: Checkpoint) -> None:
    if value > limit:
        raise BertganError(f"{setting} is {value}, too long for {model.name}. Use {limit} or less.")


def check_draws(draws: int, candidates: int = 1) -> None:
    if draws > _MOST_DRAWS:
        raise BertganError(
            f"One batch would draw {draws:,} tokens or more, and the limit is {_MOST_DRAWS:,}. "
            f"Take fewer steps, {'fewer candidates, ' * (candidates > 1)}or a smaller batch."
        )
