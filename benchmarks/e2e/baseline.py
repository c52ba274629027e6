"""DistilGPT2, fine-tuned on E2E for so many minutes of processor time, and its test answers.

python -m benchmarks.e2e.baseline MINUTES ANSWERS.csv
"""

import csv
import random
import sys
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

from bertgan.adapters.files.corpora import load_corpora
from bertgan.backends.torch.stock_layers import speed_up

MODEL, RATE, BATCH, WARMUP, BEAM, LONGEST = "distilbert/distilgpt2", 2e-4, 8, 0.05, 5, 90


def batches(pairs, tokenizer):
    """Prompts and whole rows of like lengths, in a random order, without end."""
    while True:
        near = [
            (ids := tokenizer.encode(f"{prompt} ="), ids + tokenizer.encode(f" {answer}\n"))
            for prompt, answer, _ in random.sample(pairs, 16 * BATCH)
        ]
        near.sort(key=lambda pair: len(pair[1]))
        for first in random.sample(range(0, len(near), BATCH), 16):
            yield near[first : first + BATCH]


def train(model, tokenizer, pairs, seconds):
    """The loss is on the answers alone, and the rate falls to 0 as the time runs out."""
    optimiser = torch.optim.AdamW(model.train().parameters(), fused=True)
    start = time.process_time()
    for steps, batch in enumerate(batches(pairs, tokenizer)):
        if (done := (time.process_time() - start) / seconds) >= 1:
            return steps
        optimiser.param_groups[0]["lr"] = RATE * min(done / WARMUP, (1 - done) / (1 - WARMUP))
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for _, row in batch], True)
        sites = torch.arange(1, ids.shape[1])
        wanted = torch.stack([(sites >= len(head)) & (sites < len(row)) for head, row in batch])
        states = model.transformer(ids[:, :-1], use_cache=False).last_hidden_state
        logits = model.lm_head(states[wanted])
        torch.nn.functional.cross_entropy(logits, ids[:, 1:][wanted]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()


def answers(model, tokenizer, prompts):
    [end] = tokenizer.encode("\n")
    for first in range(0, len(prompts), 16):
        batch = [f"{prompt} =" for prompt in prompts[first : first + 16]]
        inputs = tokenizer(batch, return_tensors="pt", padding=True, padding_side="left")
        rows = model.eval().generate(
            **inputs, num_beams=BEAM, max_new_tokens=LONGEST, eos_token_id=end, pad_token_id=end
        )
        yield from map(str.strip, tokenizer.batch_decode(rows[:, inputs.input_ids.shape[1] :]))


def main(minutes, out):
    set_seed(9)
    corpora = load_corpora(["e2e", "e2e-test"], prompt_column="mr")
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    tokenizer = AutoTokenizer.from_pretrained(MODEL, pad_token="<|endoftext|>")
    speed_up(model)  # the same matrix products as bertgan's own training has
    steps = train(model, tokenizer, corpora["e2e"].pairs, 60 * float(minutes))
    print(f"{steps} steps of {BATCH} pairs", flush=True)
    prompts = sorted(dict.fromkeys(pair.prompt for pair in corpora["e2e-test"].pairs), key=len)
    with open(out, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
        rows = zip(prompts, answers(model, tokenizer, prompts), strict=True)
        csv.writer(file).writerows([("mr", "answer"), *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
