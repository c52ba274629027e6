"""Answering prompts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from bertgan.adapters.files.answers import answers_writer
from bertgan.adapters.files.prompts import PromptTable
from bertgan.adapters.files.texts import normalize_pair_text
from bertgan.adapters.huggingface.writing import Writing
from bertgan.adapters.progress import progress_context, warn
from bertgan.config.automatic import ANSWER_CANDIDATES
from bertgan.domain.answering.choosing import BEAMS, CUT, DRAWN_TOGETHER, Chooser, Prompt
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.noise import Stream
from bertgan.domain.steering.excluding import barring
from bertgan.errors import BertganError, python_or_cli
from bertgan.ports import Sampler
from bertgan.requests import Answer
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import excluded_phrases, load_guide
from bertgan.services.loaded import LoadedModel


def of_table(
    model: LoadedModel, table: PromptTable, request: Answer, out: Path | None = None
) -> list[list[str]]:
    """Return each prompt's answers. The prompts and ``out`` are checked before any work."""
    if not (answering := model.answering):
        raise BertganError(
            f"{model.checkpoint.name} was not trained to answer prompts. Train it on a table of "
            f"prompts and answers "
            f"({python_or_cli('data.prompt_column', 'run finetune --prompt-column')})"
            ", and use that run's generator."
        )
    places = table.places or [f"Prompt {number + 1}" for number in range(len(table.prompts))]
    # A file's blank row gets no answer, and keeps its place so that the output lines up.
    rows = [row for row, text in enumerate(table.prompts) if text.strip() or not table.contents]
    places, found = [places[row] for row in rows], list[list[str]]()
    prompts = prompts_of(answering, [table.prompts[row] for row in rows], places)

    def add(answers: list[str]) -> None:
        found.append(answers)
        if request.stream:
            request.stream(answers)

    with answers_writer(out, table, answering.record.column) if out else nullcontext() as write:
        answered = _answers(model, answering, prompts, places, request)
        for row, answers in zip(rows, answered, strict=True):
            while len(found) < row:
                add([])
            add(answers)
        while len(found) < len(table.prompts):
            add([])
        if write and (escaped := write(found)):
            warn(f"Cells that got a ' so as not to run as formulas: {escaped}.")
    if blank := len(found) - len(rows):
        warn(f"Some rows ({blank}) have no prompt, and so their answers are empty.")
    return found


def _answers(
    model: LoadedModel,
    answering: Writing,
    prompts: Sequence[Prompt],
    places: Sequence[str],
    request: Answer,
) -> Iterator[list[str]]:
    stream = Stream(request.seed).split("answers")
    if not request.temperature:  # the likeliest answers are the same each time
        prompts = [prompt._replace(repeat=0) for prompt in prompts]
    choose = chooser(model, model.weights, answering, request, prompts)
    size, known = budget.block(model.backend, choose.batches.size, True), dict[object, list[str]]()
    cut = short = 0
    with progress_context(request.progress) as progress:
        for first in range(0, len(prompts), size):
            progress("answering", first, len(prompts))
            block = prompts[first : first + size]
            new = {(p.text, p.repeat): p for p in block if (p.text, p.repeat) not in known}
            known |= zip(new, choose(list(new.values()), stream), strict=True)
            for place, prompt in zip(places[first:], block, strict=False):
                if not (found := known[prompt.text, prompt.repeat]):
                    raise BertganError(
                        f"{place} has no answer that the guide and the excluded words allow. Give "
                        "more candidates, or exclude less."
                    )
                cut += sum(answer.endswith(CUT) for answer in found)
                short += len(found) < request.count
                yield list(found)
        progress("answering", len(prompts), len(prompts))
    if cut:
        option = python_or_cli("max_length", "--max-length")
        warn(
            f"Some answers ({cut}) reached the length limit, and end in{CUT}. Raise {option}, or "
            "shorten the prompts."
        )
    if short:
        warn(
            f"Some prompts ({short}) have fewer than {request.count} answers, since no more "
            "different ones were found."
        )


def prompts_of(answering: Writing, texts: Sequence[str], places: Sequence[str]) -> list[Prompt]:
    """Encode the prompts. One that is empty, or leaves no room for an answer, is refused."""
    texts, asked, prompts = list(map(normalize_pair_text, texts)), Counter[str](), []
    encoded = answering.tokenizer.encode(texts)
    for place, text, ids in zip(places, texts, encoded, strict=True):
        if not ids:
            raise BertganError(f"{place} has an empty prompt. Fill it in, or leave it out.")
        if not (template := answering.template).room(ids):
            most = next(n for n in range(template.positions, -1, -1) if template.room(ids[:n]))
            raise BertganError(
                f"{place} has {len(ids)} tokens, and the model can answer at most {most}. "
                "Shorten it."
            )
        prompts.append(Prompt(text, ids, asked[text]))
        asked[text] += 1
    return prompts


def chooser(
    model: LoadedModel,
    sampler: Sampler,
    answering: Writing,
    request: Answer,
    prompts: Sequence[Prompt],
) -> Chooser:
    """Return what answers the prompts. This loads any guide and discriminator."""
    tokenizer, count = answering.tokenizer, request.count
    guide = None if request.guide is None else load_guide(model, request.guide)
    critic = None if request.discriminator is None else model.answer_judge(request.discriminator)
    usual = ANSWER_CANDIDATES if guide or critic else 1 if request.temperature else BEAMS
    candidates = request.candidates or usual
    candidates = candidates * count if request.temperature else max(candidates, count)
    phrases = excluded_phrases(tokenizer, request.exclude)
    longest = min(answering.template.positions, request.max_length or answering.limit)
    barred = barring(phrases, tokenizer.decode) if phrases else None
    width = min(candidates, DRAWN_TOGETHER) if request.temperature else candidates
    width = max(width, DRAWN_TOGETHER) if critic else width
    prompt = max((len(prompt.ids) for prompt in prompts), default=0)
    return Chooser(
        answering.search(sampler, longest, barred=barred),
        tokenizer,
        AdaptiveBatchSize(
            budget.prompt_batch_size(model, request, width, longest, prompt), warn=warn
        ),
        count,
        candidates,
        request.temperature,
        request.top_k,
        phrases,
        guide,
        critic,
        request.strength,
    )
