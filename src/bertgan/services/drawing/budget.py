"""How much work fits at once: in a model's positions, and in memory."""

from dataclasses import dataclass

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import family_of
from bertgan.adapters.progress import warn
from bertgan.config.settings import SamplingSettings
from bertgan.domain.halving import Halving
from bertgan.errors import BertganError
from bertgan.ports import Backend
from bertgan.requests import Job
from bertgan.services.loaded import LoadedModel

# On a CPU, a small batch keeps its activations in cache. A GPU takes a whole stage at once.
_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 1024
_JUDGED_ON_CPU, _JUDGED_ON_GPU = 512, 32_768
_ANSWERS_ON_CPU = 160
_BATCHES_SORTED = 8
_CANDIDATES_HELD = 8192
_BATCH_BYTES_ON_CPU = 2 * 2**30
_MOST_BYTES_ON_CPU = 32 * 2**30
# In a batch's plan. The thesis's 1,000 samples take 500,000.
_MOST_DRAWS = 20_000_000
_FEWER_CANDIDATES = "Use fewer candidates, a shorter length, a smaller model, or the device cpu."


@dataclass(frozen=True)
class Work:
    """The size of a sampling job."""

    rows: int
    #: The most tokens in a row.
    length: int
    #: The most sites that a step draws in a row.
    sites: int
    steps: int
    #: How many candidates are drawn for each row. Particles are all planned at once.
    candidates: int = 1


def batches(model: LoadedModel, sampling: SamplingSettings | Job, work: Work) -> Halving:
    """The user's batch size, or else the best for the device that fits in half its free memory."""
    config, wanted = model.checkpoint.config, sampling.batch_size
    chosen = 1 if wanted == "auto" else min(wanted, work.rows * work.candidates)
    check_draws(max(chosen, work.candidates) * work.steps * work.sites, work.candidates)
    # A step holds about five arrays of logits, and the baseline every layer's keys and values.
    logits = (5 * work.sites + (0 if family_of(config) else work.length)) * config["vocab_size"]
    cache = 4 * model.shape("num_hidden_layers") * work.length * model.shape("hidden_size")
    each, on_gpu = 4 * max(logits, cache), model.backend.gpu_memory > 0
    if wanted == "auto":
        room = model.backend.free_memory() // 2 if on_gpu else _BATCH_BYTES_ON_CPU
        best = _BATCH_ON_GPU if on_gpu else _BATCH_ON_CPU
        wanted = max(1, min(room // each, best, _MOST_DRAWS // (work.steps * work.sites)))
    elif not on_gpu and chosen * each > _MOST_BYTES_ON_CPU:
        raise BertganError(
            f"A batch of {chosen:,} samples would take about {chosen * each / 1e9:,.0f} GB. "
            "Lower the batch size, or leave it out."
        )
    return Halving(wanted, _FEWER_CANDIDATES if work.candidates > 1 else Halving.cure, warn)


def prompts_at_once(model: LoadedModel, request: Job, answers: int, sites: int) -> int:
    """Likewise for prompts that have so many answers under way, and keys at so many sites."""
    if request.batch_size != "auto":
        return request.batch_size
    cache = 2 * model.shape("num_hidden_layers") * model.shape("hidden_size")
    each = 4 * (
        sites * (cache + 32 * answers) + 5 * answers * model.checkpoint.config["vocab_size"]
    )
    if not model.backend.gpu_memory:
        return max(1, min(_BATCH_BYTES_ON_CPU // each, _ANSWERS_ON_CPU // answers))
    return max(1, min(model.backend.free_memory() // 2 // each, _BATCH_ON_GPU))


def block(backend: Backend, batch_size: int, varied: bool, candidates: int = 1) -> int:
    """How many rows to take at a time: several batches, if sorting ``varied`` lengths pays."""
    rows = batch_size * (_BATCHES_SORTED if varied and not backend.gpu_memory else 1)
    return rows if candidates == 1 else min(rows, _CANDIDATES_HELD // candidates)


def judged_tokens(backend: Backend, judge: Checkpoint) -> int:
    """How many tokens a judge scores at once. It holds about three arrays of their logits."""
    if not backend.gpu_memory:
        return _JUDGED_ON_CPU
    each = 3 * 4 * int(judge.config.get("vocab_size", 50_000))
    return max(1, min(backend.free_memory() // 2 // each, _JUDGED_ON_GPU))


def check_fits(setting: str, value: int, limit: int, model: Checkpoint) -> None:
    if value > limit:
        raise BertganError(f"{setting} is {value}, too long for {model.name}. Use {limit} or less.")


def check_draws(draws: int, candidates: int = 1) -> None:
    if draws > _MOST_DRAWS:
        raise BertganError(
            f"One batch would draw {draws:,} tokens or more, and the limit is {_MOST_DRAWS:,}. "
            f"Take fewer steps, {'fewer candidates, ' * (candidates > 1)}or a smaller batch."
        )
