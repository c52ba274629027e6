"""Filling the gaps in texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby, product, starmap
from math import inf
from pathlib import Path

import numpy as np

from bertgan import requests
from bertgan.adapters.files.texts import from_list
from bertgan.adapters.progress import progress_context, warn
from bertgan.domain import filling
from bertgan.domain.asking import Reader
from bertgan.domain.distinct_fills import Alternatives
from bertgan.domain.filling import Draft, Fill, Template
from bertgan.domain.gap_lengths import LengthChooser
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import infill
from bertgan.domain.sampling.run import Runner, SampledRow
from bertgan.domain.sampling.state import DrawOptions, Models
from bertgan.domain.text import gaps
from bertgan.domain.text.gaps import Gapped
from bertgan.errors import BertganError, python_or_cli
from bertgan.ports.sampler import Cut
from bertgan.ports.text import Floats
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel

# This many more draws look for other gap lengths, masked words or places for included words.
_EXTRA_DRAWS = 64
# If the default top-k has too few tokens, it rises to this many times the number of fills.
_WIDER = 4
_NAMED_IN_A_WARNING = 10


def fills(model: LoadedModel, texts: Sequence[str], request: requests.Fill) -> Iterator[Fill]:
    """Yield each text's different fills. Every text is checked before the first is filled."""
    _require_gaps(texts, request.mask_share)
    filler, least = _Filler(model, texts, request), request.min_log_prob
    found, dropped = [0] * len(texts), 0
    for source, drafts in groupby(filler.first_drafts(), lambda draft: draft.fill.source):
        for draft in filler.distinct(source, drafts):
            found[source] += 1
            if least is None or draft.fill.log_prob >= least:
                yield draft.fill
            else:
                dropped += 1
    _warn_if_few(found, request)
    if dropped:
        warn(f"{dropped} of {sum(found)} fills are left out: their log-probability is too low.")


class _Filler:
    """Draws the fills of one request. A draw is numbered ``(source, copy)``."""

    def __init__(self, model: LoadedModel, texts: Sequence[str], request: requests.Fill) -> None:
        self.model, self.texts, self.request = model, texts, request
        self.steering = steering = Steering(model, request)
        self.placing, self.stream = steering.placing, Stream(request.seed).split("fill")
        extents = (_extent(model, self._gapped(source, 0), source) for source in range(len(texts)))
        longest, most = map(max, zip(*extents, strict=True))
        # This loop refuses required words that do not fit.
        if self.placing.words:
            for each in product(
                range(len(texts)), range(request.count if request.mask_share else 1)
            ):
                self._template(self._gapped(*each), each)
        # Loading the judges first refuses a wrong label before the generator's weights load.
        judges = steering.judges
        self.listed = {} if request.words is None else _listed(steering, request.words)
        sites, candidates = max(1, -(-most // infill.STRIDE)), steering.copies(chain=False)
        work = budget.Work(len(texts) * request.count, longest, sites, infill.STRIDE, candidates)
        method = infill.Infill(model.tokenizer.spelling)
        runner = _runner(model, request, method, list(self.listed), work)
        self.block_size = budget.block(
            model.backend, runner.batches.size, len(texts) > 1, candidates
        )
        #: The templates of the block that is being drawn, by their numbers.
        self.block: dict[tuple[int, ...], Template] = {}
        self.draw = steering.around(runner, lambda row: self._draft(row).fill.text, chain=False)
        reader, score = Reader(model.sampler, runner.batches), self._score if judges else None
        self.lengths = LengthChooser(reader, model.tokenizer, request.top_k, request.temperature)
        self.alternatives = Alternatives(
            reader, method, runner.draws, self.placing, score, candidates
        )

    def first_drafts(self) -> Iterator[Draft]:
        """Yield ``count`` independent draws for each text, which may repeat."""
        copies, size = self.request.count, self.block_size
        total = len(self.texts) * copies
        with progress_context(self.request.progress) as progress:
            for done in range(0, total, size):
                progress("filling", done, total)
                numbers = [divmod(n, copies) for n in range(done, min(done + size, total))]
                yield from self._drafts(numbers, self.lengths)
            progress("filling", total, total)

    def distinct(self, source: int, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """Yield one text's drafts without their repeats, and then new ones in their place."""
        found, times = dict[str, Draft](), Counter[str]()
        for draft in drafts:
            times[draft.key] += 1
            # A text with no gap is kept every time, so that a file's output stays in step.
            if found.setdefault(draft.key, draft) is draft or not draft.template.sites:
                yield draft
        known, wanted = [found[key] for key, _ in times.most_common()], self.request.count
        if not known[0].template.sites:
            return
        top_k = self.request.top_k
        widest = top_k if "top_k" in self.request.given() else max(top_k, _WIDER * wanted)
        for turn in count():
            for k in sorted({top_k, widest}):
                stream = self.stream.split(f"alternatives/{source}/{turn}/{k}")
                known += self.alternatives(known, wanted - len(known), k, stream)
            if not (others := self._other_layouts(source, known, turn)):
                break
            known += others
        yield from known[len(found) :]

    def _other_layouts(self, source: int, known: Sequence[Draft], turn: int) -> list[Draft]:
        """Draw missing fills afresh, since changing a token cannot move or resize a gap."""
        request, missing = self.request, self.request.count - len(known)
        if not missing:
            return []
        ranged = any(len(sizes) > 1 for sizes in self._gapped(source, 0).sizes)
        if not (ranged or request.mask_share or self.placing.words):
            return []
        first = request.count + turn * _EXTRA_DRAWS
        numbers = [(source, copy) for copy in range(first, first + _EXTRA_DRAWS)]
        drafts = self._drafts(numbers, replace(self.lengths, temperature=inf))
        seen = {each.key for each in known}
        return list({each.key: each for each in drafts if each.key not in seen}.values())[:missing]

    def _drafts(self, numbers: Sequence[tuple[int, int]], lengths: LengthChooser) -> list[Draft]:
        streams = [self.stream.split(f"lengths/{source}/{copy}") for source, copy in numbers]
        settled = zip(lengths(list(starmap(self._gapped, numbers)), streams), numbers, strict=True)
        self.block = {each: self._template(text, each) for text, each in settled}
        rows = [template.row for template in self.block.values()]
        return list(map(self._draft, self.draw(rows, self.stream)))

    def _draft(self, row: SampledRow) -> Draft:
        return Draft(self.block[row.numbers[:2]], row, self.model.tokenizer, self.listed)

    def _score(self, texts: list[str]) -> Floats:
        total: Floats = np.sum([judge(texts) for judge in self.steering.judges], 0)
        return self.steering.strength(stepwise=False) * total

    def _gapped(self, source: int, copy: int) -> Gapped:
        text, share = self.texts[source], self.request.mask_share
        picks = self.stream.split(f"gaps/{source}/{copy}")
        return gaps.picked(self.model.tokenizer, text, share, picks) if share else gaps.marked(text)

    def _template(self, text: Gapped, numbers: tuple[int, int]) -> Template:
        """Return the text's template, with the largest gaps if the required words need them."""
        tokenizer, placing = self.model.tokenizer, self.placing
        inner = infill.ANY if self.request.words is None else infill.WORD
        made = filling.template(tokenizer, text, numbers, inner)
        if not (placing.words and made.row.free) or placing.fits(made.row):
            return made
        largest = replace(text, sizes=[sizes[-1:] for sizes in self._gapped(*numbers).sizes])
        if placing.fits((made := filling.template(tokenizer, largest, numbers, inner)).row):
            return made
        raise placing.refusal(
            f"the gaps of text {numbers[0] + 1}", "Lengthen a gap, as in [MASK:5]"
        )


def _warn_if_few(found: Sequence[int], request: requests.Fill) -> None:
    if short := [f"text {n} has {each}" for n, each in enumerate(found, 1) if each < request.count]:
        rest = ", and so on" if len(short) > _NAMED_IN_A_WARNING else ""
        cures = (
            [f"a higher {python_or_cli('top_k', '--top-k')}"] if "top_k" in request.given() else []
        )
        cures += [] if request.words is None else ["a longer list of words"]
        warn(
            f"There are fewer than {request.count} different fills: "
            f"{', '.join(short[:_NAMED_IN_A_WARNING])}{rest}. "
            f"For more, give {' or '.join(cures) or 'a longer gap'}."
        )


def _runner(
    model: LoadedModel,
    request: requests.Fill,
    method: infill.Infill,
    listed: list[int],
    work: budget.Work,
) -> Runner:
    """Make a runner, which draws only the ``listed`` tokens if there are any."""
    batches, tokenizer = budget.batches(model, request, work), model.tokenizer
    allowed = tokenizer.vocabulary.ordinary & (
        tokenizer.spelling.lettered | (not request.mask_share)
    )
    allowed = np.isin(np.arange(len(allowed)), listed) if listed else allowed
    cut = Cut(request.top_k)
    draws = DrawOptions(tokenizer.vocabulary, allowed, infill.SWEEPS, 0, cut, request.temperature)
    return Runner(method, draws, Models(model.sampler), batches)


def _extent(model: LoadedModel, text: Gapped, source: int) -> tuple[int, int]:
    """Return the most ids and free sites that a text can have, or refuse it if it is too long."""
    free = sum(sizes[-1] for sizes in text.sizes)
    least = replace(text, sizes=[range(1, 2)] * len(text.sizes))
    fixed = len(filling.template(model.tokenizer, least, ()).row.ids) - len(text.sizes)
    if (length := fixed + free - FRAME) > model.room:
        advice = "Split it into sentences"
        if fixed - FRAME + len(text.sizes) <= model.room:
            advice = f"Shorten its gap {gaps.mark(max(text.sizes, key=lambda sizes: sizes[-1]))}"
        raise BertganError(
            f"Text {source + 1} has {length} tokens, and {model.checkpoint.name} holds "
            f"{model.room}. {advice}."
        )
    return fixed + free, free


def _listed(steering: Steering, words: Iterable[str] | Path) -> dict[int, str]:
    """Return the only words that may fill a gap, by their token ids."""
    steering.check_among(words := from_list(words, "words").texts)
    allowed, unusable = filling.listed_tokens(steering.model.tokenizer, words)
    problem = f"are not one token for this model, such as {', '.join(unusable[:5]):.200}"
    if not allowed:
        raise BertganError(f"The words of the list {problem}. Give one common word to a line.")
    if unusable:
        warn(f"{len(unusable)} words of the list cannot be drawn. They {problem}.")
    return allowed


def _require_gaps(texts: Sequence[str], mask_share: float | None) -> None:
    marks = any(gaps.marked(text).sizes for text in texts)
    if marks and mask_share:
        raise BertganError("The text has gaps of its own. Take them out, or give no share to mask.")
    if not (marks or (mask_share and texts)):
        raise BertganError(
            "There is no gap to fill. Write [MASK] for each, on any model, or give a share of the "
            "words to mask."
        )
