"""Training on pairs, answering and judging, each beside its peers, in the form of ``workloads``.

The texts are random ids with E2E's mean sizes, so no data set is needed. All are equally long,
which spares the peers any padding. The models have DistilBERT's shape, and random weights.
"""

from itertools import cycle, islice

import numpy as np

from benchmarks.workloads import TOKENS, loaded, repeats
from bertgan.domain.answering.training import AnswerLoss
from bertgan.domain.decoding.search import Search
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, left_to_right, to_judge
from bertgan.domain.template import Template
from bertgan.domain.training.adversary import new_head
from bertgan.domain.training.loop import Step
from bertgan.ports.generator import Update
from bertgan.ports.rows import CopyHead
from bertgan.ports.text import NO_MASKS
from bertgan.requests import Answer
from bertgan.services.drawing import budget

PROMPT, TEST_PROMPT, ANSWER, BEAM, END = 35, 45, 24, 5, 102
WORDS = np.r_[END, 1000:3493]
TEMPLATE = Template([101], [END], 103, END, 512, head=CopyHead(WORDS, np.arange(1, 10)))
# The number of answers in each row. E2E's rows have 3.4 on average.
IN_A_ROW = 4, 3, 3, 4, 3
UPDATE = Update(2e-6, 1e-8, (0.9, 0.999), 0, 1)
STEP = Step(1, 1, NO_MASKS, Stream(0), True, lambda update, *_: update)


def _ids(*shape):
    return np.random.default_rng(shape).choice(WORDS[1:], shape).tolist()


def examples(on_gpu):
    """One batch: 17 pairs on a CPU, and 68 on a GPU."""
    answers, counts = iter(_ids(68, ANSWER)), IN_A_ROW * (4 if on_gpu else 1)
    prompts = _ids(len(counts), PROMPT)
    return [Example(p, list(islice(answers, n))) for p, n in zip(prompts, counts, strict=True)]


def single(on_gpu):
    return [(prompt, answer) for prompt, answers in examples(on_gpu) for answer in answers]


def prompts(on_gpu):
    return _ids(630 if on_gpu else 32, TEST_PROMPT)


def learning_pairs(generator, template, tokens, on_gpu):
    """Train a generator that chooses among this many tokens."""
    batch, steps = examples(on_gpu), 2 * repeats(on_gpu)

    def work():
        for _ in range(steps):
            _, [loss] = AnswerLoss().step(generator, left_to_right(batch, template), STEP)
            assert 0 < generator.learn([loss.rows], UPDATE).losses[0] < 2 * np.log(tokens)

    return work, {"units": steps * len(single(on_gpu))}


def pair_step(models, backend):
    device = loaded(models / "six", backend).backend
    return learning_pairs(device.generator(models / "six"), TEMPLATE, len(WORDS), device.gpu_memory)


def pair_trainer(models, name="causal-six"):
    """transformers' ``Trainer``, on the same pairs, with the loss on the answers alone."""
    import torch

    from benchmarks.baselines import trained

    model = stock_writer(models, name)
    pairs = single(on_gpu := model.device.type == "cuda")
    rows = torch.tensor([[*prompt, END, *answer, END] for prompt, answer in pairs])
    labels = rows.masked_fill(torch.arange(rows.shape[1]) <= PROMPT, -100)
    if model.config.is_encoder_decoder:
        rows, labels = (each.contiguous() for each in rows.tensor_split([PROMPT + 1], 1))
    batches = [{"input_ids": rows, "labels": labels}] * 2 * repeats(on_gpu)
    return trained(model, batches, models), {"units": len(batches) * len(rows)}


def stock_writer(models, name):
    import torch
    from transformers import GPT2LMHeadModel, T5ForConditionalGeneration

    kind = T5ForConditionalGeneration if name == "t5" else GPT2LMHeadModel
    return kind.from_pretrained(models / name).to("cuda" if torch.cuda.is_available() else "cpu")


def answer(models, backend, precision="float32"):
    """With random weights an answer hardly ever ends, so each is stopped at E2E's mean length."""
    model = loaded(models / "six", backend, precision)
    search = Search(model.weights, TEMPLATE, ANSWER)
    asked = prompts(model.backend.gpu_memory)
    size = budget.prompt_batch_size(model, Answer.of({}), BEAM, ANSWER, TEST_PROMPT)

    def work():
        for first in range(0, len(asked), size):
            found = search.best(asked[first : first + size], BEAM)
            assert {max(len(each.ids) for each in answers) for answers in found} == {ANSWER}

    return work, {"units": len(asked)}


def generate(models):
    import torch
    from transformers import GPT2LMHeadModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = GPT2LMHeadModel.from_pretrained(models / "causal-six").to(device)
    ids = torch.tensor(prompts(device == "cuda"), device=device)
    how = {"num_beams": BEAM, "max_new_tokens": ANSWER, "eos_token_id": END, "pad_token_id": 0}

    def work():
        found = model.generate(ids, attention_mask=torch.ones_like(ids), **how)
        assert found.shape == (len(ids), TEST_PROMPT + ANSWER)

    return work, {"units": len(ids)}


def c_translate(models):
    import os

    import ctranslate2
    from transformers import GPT2Tokenizer

    on_gpu, folder = ctranslate2.get_cuda_device_count() > 0, models / "causal-six"
    names = [*map(str, range(TOKENS - 1)), "<|endoftext|>"]
    GPT2Tokenizer({name: n for n, name in enumerate(names)}, []).save_pretrained(folder)
    converted = ctranslate2.converters.TransformersConverter(str(folder)).convert(
        str(models / "converted"), force=True
    )
    device, asked = "cuda" if on_gpu else "cpu", [list(map(str, p)) for p in prompts(on_gpu)]
    model = ctranslate2.Generator(
        converted, device, compute_type="float32", intra_threads=os.cpu_count()
    )
    how = {"beam_size": BEAM, "max_length": ANSWER, "include_prompt_in_result": False}

    def work():
        found = model.generate_batch(asked, **how)
        assert {len(each.sequences_ids[0]) for each in found} == {ANSWER}

    return work, {"units": len(asked)}


def _to_judge(on_gpu):
    return list(islice(cycle(single(on_gpu)), 512 if on_gpu else 32))


def judge(models, backend):
    model = loaded(models / "six", backend)
    discriminator = model.backend.discriminator(models / "six", new_head(Stream(0), 768))
    pairs = _to_judge(model.backend.gpu_memory)

    def work():
        logits = discriminator.score(to_judge(pairs, model.tokenizer.vocabulary))
        assert len(set(logits.tolist())) > 1

    return work, {"units": len(pairs)}


def classifier(models):
    import torch
    from transformers import BertForSequenceClassification

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = BertForSequenceClassification.from_pretrained(models / "six", num_labels=1).to(device)
    rows = [[101, *prompt, END, *answer, END] for prompt, answer in _to_judge(device == "cuda")]

    @torch.inference_mode()
    def work():
        assert len(model(torch.tensor(rows, device=device)).logits.unique()) > 1

    return work, {"units": len(rows)}
