"""Three classifiers. Each takes the rows and each row's added texts, and returns an accuracy."""

import copy
import random
from functools import cache

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

from bertgan.adapters.metrics.usefulness import right
from bertgan.backends.torch.stock_layers import speed_up

FROZEN, TUNED = "sentence-transformers/all-MiniLM-L6-v2", "google/bert_uncased_L-2_H-128_A-2"
BATCH, STEPS, LEARNING_RATE, HEAD_LEARNING_RATE = 16, 200, 3e-4, 3e-3
_VECTORS = {}


def _together(rows, added):
    pairs = zip(rows, added, strict=True)
    return [(each, label) for (text, label), texts in pairs for each in (text, *texts)]


@cache
def _loaded(name):
    model = AutoModel.from_pretrained(name).eval()
    if name == FROZEN:
        speed_up(model)
    return model, AutoTokenizer.from_pretrained(name)


def _means(model, tokenizer, texts):
    inputs = tokenizer(list(texts), padding=True, return_tensors="pt")
    present = inputs.attention_mask[..., None]
    return (model(**inputs).last_hidden_state * present).sum(1) / present.sum(1)


@torch.no_grad()
def _in_batches(function, texts):
    texts = sorted(set(texts), key=lambda text: (len(text), text))
    rows = (row for n in range(0, len(texts), 64) for row in function(texts[n : n + 64]).numpy())
    return dict(zip(texts, rows, strict=True))


def _vectors(texts):
    new = (text for text in texts if text not in _VECTORS)
    _VECTORS.update(_in_batches(lambda batch: _means(*_loaded(FROZEN), batch), new))
    return np.array([_VECTORS[text] / np.linalg.norm(_VECTORS[text]) for text in texts])


def tf_idf(rows, added, test, seed):
    return right(_together(rows, added), test).mean()


def frozen(rows, added, test, seed):
    texts, labels = zip(*_together(rows, added), strict=True)
    model = LogisticRegression(C=10, max_iter=1000).fit(_vectors(texts), labels)
    return model.score(_vectors([text for text, _ in test]), [label for _, label in test])


def tuned(rows, added, test, seed):
    """Fine-tunes BERT-Tiny on texts drawn uniformly from the rows and their added texts.

    Every arm uses the same random numbers, and there is no dropout, so only the texts differ.
    """
    (start, tokenizer), rng = _loaded(TUNED), random.Random(seed)
    model, labels = copy.deepcopy(start), sorted({label for _, label in rows})
    model.embeddings.word_embeddings.requires_grad_(False)
    head = torch.nn.Linear(model.config.hidden_size, len(labels))
    for weights in head.parameters():
        torch.nn.init.zeros_(weights)
    groups = [
        {"params": model.parameters()},
        {"params": head.parameters(), "lr": HEAD_LEARNING_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / STEPS)
    choices = [(text, *texts) for (text, _), texts in zip(rows, added, strict=True)]
    for _ in range(STEPS):
        batch = rng.choices(range(len(rows)), list(map(len, choices)), k=BATCH)
        texts = [choices[n][int(rng.random() * len(choices[n]))] for n in batch]
        targets = torch.tensor([labels.index(rows[n][1]) for n in batch])
        torch.nn.functional.cross_entropy(head(_means(model, tokenizer, texts)), targets).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    logits = _in_batches(lambda batch: head(_means(model, tokenizer, batch)), dict(test))
    return np.mean([labels[logits[text].argmax()] == label for text, label in test])
