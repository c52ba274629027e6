"""Two usual ways to make variants. Each changes a tenth of a text's words, as ``augment`` does."""

import random
from functools import cache

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from bertgan.backends.torch.stock_layers import speed_up

MODEL, SHARE, TOP_K = "google-bert/bert-base-uncased", 0.1, 100


def _chosen(words, rng):
    places = [n for n, word in enumerate(words) if any(map(str.isalpha, word))]
    return rng.sample(places, min(len(places), max(1, round(SHARE * len(words)))))


def deletion(text, count):
    rng, words = random.Random(text), text.split()
    dropped = (_chosen(words, rng) for _ in range(count))
    return [" ".join(w for n, w in enumerate(words) if n not in each) or text for each in dropped]


@cache
def _bert():
    speed_up(model := AutoModelForMaskedLM.from_pretrained(MODEL).eval())
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    return model, tokenizer, tokenizer.convert_ids_to_tokens(range(len(tokenizer)))


@cache
@torch.no_grad()
def fill_mask(text, count):
    """Masks one word after another, and redraws each from the likeliest 100, as nlpaug does."""
    (model, tokenizer, tokens), rng = _bert(), random.Random(text)
    variants = [text.split() for _ in range(count)]
    for places in zip(*(_chosen(words, rng) for words in variants), strict=True):
        pairs = list(zip(variants, places, strict=True))
        masked = [" ".join([*words[:at], "[MASK]", *words[at + 1 :]]) for words, at in pairs]
        inputs = tokenizer(rows := sorted(set(masked)), padding=True, return_tensors="pt")
        states = model.bert(**inputs).last_hidden_state[inputs.input_ids == tokenizer.mask_token_id]
        chances, ids = model.cls(states).softmax(-1).topk(TOP_K)
        for (words, at), row in zip(pairs, map(rows.index, masked), strict=True):
            found = zip(map(tokens.__getitem__, ids[row]), chances[row].tolist(), strict=True)
            if new := {w: p for w, p in found if w.isalpha() and w != words[at].lower()}:
                [words[at]] = rng.choices(list(new), list(new.values()))
    return [" ".join(words) for words in variants]
