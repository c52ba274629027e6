"""A plain transformers loop that fine-tunes for so many minutes of processor time, and answers.

python -m benchmarks.plain_loop MODEL TRAIN TEST PROMPT_COLUMN MINUTES ANSWERS.csv
"""

import csv
import random
import sys
import time
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    set_seed,
)

from bertgan.adapters.files.corpora import load_corpora
from bertgan.backends.torch.stock_layers import speed_up

WARMUP, BEAM = 0.05, 5


class Causal:
    """A row is the prompt, an equals sign, the answer and a line break."""

    rate, batch, bfloat16, longest = 2e-4, 8, False, 90

    def __init__(self, name):
        self.model = AutoModelForCausalLM.from_pretrained(name)
        self.tokenizer = AutoTokenizer.from_pretrained(name, pad_token="<|endoftext|>")

    def encoded(self, prompt, answer):
        return self.tokenizer.encode(f"{prompt} ="), self.tokenizer.encode(f" {answer}\n")

    def loss(self, batch):
        ids = pad_sequence([torch.tensor(prompt + answer) for prompt, answer in batch], True)
        sites = torch.arange(1, ids.shape[1])
        wanted = torch.stack([(sites >= len(p)) & (sites < len(p + a)) for p, a in batch])
        states = self.model.transformer(ids[:, :-1], use_cache=False).last_hidden_state
        logits = self.model.lm_head(states[wanted])
        return torch.nn.functional.cross_entropy(logits, ids[:, 1:][wanted])

    def answers(self, prompts):
        [end], texts = self.tokenizer.encode("\n"), [f"{prompt} =" for prompt in prompts]
        inputs = self.tokenizer(texts, return_tensors="pt", padding=True, padding_side="left")
        rows = self.model.generate(
            **inputs,
            num_beams=BEAM,
            max_new_tokens=self.longest,
            eos_token_id=end,
            pad_token_id=end,
        )
        return map(str.strip, self.tokenizer.batch_decode(rows[:, inputs.input_ids.shape[1] :]))


class EncoderDecoder:
    rate, batch, bfloat16, longest = 1e-3, 32, True, 160

    def __init__(self, name):
        self.model = AutoModelForSeq2SeqLM.from_pretrained(name)
        self.tokenizer = AutoTokenizer.from_pretrained(name)

    def encoded(self, prompt, answer):
        return self.tokenizer.encode(prompt), self.tokenizer.encode(answer)

    def loss(self, batch):
        inputs = self.tokenizer.pad({"input_ids": [p for p, _ in batch]}, return_tensors="pt")
        labels = pad_sequence([torch.tensor(answer) for _, answer in batch], True, -100)
        return self.model(**inputs, labels=labels, use_cache=False).loss

    def answers(self, prompts):
        inputs = self.tokenizer(prompts, return_tensors="pt", padding=True)
        rows = self.model.generate(**inputs, num_beams=BEAM, max_new_tokens=self.longest)
        return self.tokenizer.batch_decode(rows, skip_special_tokens=True)


def batches(writer, pairs):
    """Encoded pairs of like lengths, in a random order, without end."""
    while True:
        near = [writer.encoded(*pair[:2]) for pair in random.sample(pairs, 16 * writer.batch)]
        near.sort(key=lambda pair: sum(map(len, pair)))
        for first in random.sample(range(0, len(near), writer.batch), 16):
            yield near[first : first + writer.batch]


def train(writer, pairs, seconds):
    """The loss is on the answers alone, and the rate falls to 0 as the time runs out."""
    optimiser = torch.optim.AdamW(writer.model.train().parameters(), fused=True)
    start = time.process_time()
    for steps, batch in enumerate(batches(writer, pairs)):
        if (done := (time.process_time() - start) / seconds) >= 1:
            writer.model.eval()
            return steps
        optimiser.param_groups[0]["lr"] = writer.rate * min(
            done / WARMUP, (1 - done) / (1 - WARMUP)
        )
        with torch.autocast("cpu", enabled=writer.bfloat16):
            loss = writer.loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(writer.model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()


def main(name, corpus, test, prompt_column, minutes, out):
    set_seed(9)
    training, tested = load_corpora([corpus, test], prompt_column=prompt_column).values()
    writer = (EncoderDecoder if AutoConfig.from_pretrained(name).is_encoder_decoder else Causal)(
        name
    )
    speed_up(writer.model)  # the same matrix products as bertgan's own training has
    asked = dict.fromkeys(pair.prompt for pair in tested.pairs)
    pairs = [pair for pair in training.pairs if pair.prompt not in asked]
    print(f"{train(writer, pairs, 60 * float(minutes))} steps of {writer.batch} pairs", flush=True)
    prompts = sorted(asked, key=len)
    answers = [a for n in range(0, len(prompts), 16) for a in writer.answers(prompts[n : n + 16])]
    with Path(out).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([(prompt_column, "answer"), *zip(prompts, answers, strict=True)])


if __name__ == "__main__":
    main(*sys.argv[1:])
