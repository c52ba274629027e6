"""What bertgan is timed against, in the form of ``workloads``."""

import random

import numpy as np

from benchmarks.workloads import (
    AUGMENTED,
    FILLS,
    GAPPED,
    LENGTH,
    SHARE,
    TOKENS,
    everyday,
    masked_batches,
    references,
    repeats,
    sentences,
    words_to_replace,
)


def plain_loop(models):
    """The thesis's way: float32 logits for whole sentences, in a batch of 50 kept on the host."""
    import torch
    from transformers import BertForMaskedLM

    device, steps = ("cuda", 50) if torch.cuda.is_available() else ("cpu", 2)
    model = BertForMaskedLM.from_pretrained(models / "bert").to(device)
    ids = torch.tensor([[101, *[103] * LENGTH, 102]] * 50)

    @torch.inference_mode()
    def work():
        for step in range(steps):
            site = 1 + step % LENGTH
            ids[:, site] = 103
            logits = model(ids.to(device)).logits[:, site]
            ids[:, site] = torch.multinomial(logits.softmax(-1), 1)[:, 0].cpu()

    return work, {"units": len(ids) * steps}


def fill_mask_pipeline(models):
    """transformers' way to fill a gap. Like ``fill``, it is asked for one answer."""
    from transformers import pipeline

    fill = pipeline("fill-mask", str(models / "bert"), top_k=1)

    def work():
        for _ in range(FILLS):
            [one] = fill(GAPPED)
            assert one["sequence"].startswith("she left the")

    return work, {"units": FILLS}


def pipeline_loop(models, share=SHARE):
    """Augmenting by hand, with a call for each new word, on a tenth of the sentences."""
    from transformers import pipeline

    fill, texts = pipeline("fill-mask", str(models / "bert"), top_k=2), everyday(AUGMENTED)[::10]

    def work():
        rng = random.Random(0)
        for text in texts:
            words, count = text.split(), words_to_replace(text, share)
            for site in rng.sample(range(len(words)), count):
                old, words[site] = words[site], "[MASK]"
                found = (each["token_str"] for each in fill(" ".join(words)))
                words[site] = next(word for word in found if word != old)
            assert sum(map(str.__ne__, text.split(), words)) == count

    return work, {"units": len(texts)}


def trainer(models):
    """transformers' ``Trainer``, on the batches and masks of ``workloads.mlm_step``."""
    import torch
    from transformers import BertForMaskedLM

    batches = [
        {
            "input_ids": torch.tensor(masked.ids),
            "attention_mask": torch.tensor(np.arange(real.ids.shape[1]) < real.lengths[:, None]),
            "labels": torch.tensor(np.where(masked.ids != real.ids, real.ids, -100)),
        }
        for real, masked in masked_batches()
    ] * repeats(torch.cuda.is_available())
    model = BertForMaskedLM.from_pretrained(models / "bert")
    return trained(model, batches, models), {"units": len(batches)}


def trained(model, batches, models):
    from transformers import Trainer, TrainingArguments

    arguments = TrainingArguments(
        models / "trainer",
        per_device_train_batch_size=1,
        num_train_epochs=1,
        learning_rate=2e-6,
        optim="adamw_torch_fused",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    stock = Trainer(model, arguments, data_collator=lambda one: one[0], train_dataset=batches)

    def work():
        assert 0 < stock.train().training_loss < 2 * np.log(TOKENS)

    return work


def nltk_bleu():
    """BLEU against both corpora and Self-BLEU, for 3 of 1,000 samples. Each costs the same."""
    from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu

    samples = [text.split() for text in sentences(1000, LENGTH, seed=0)]
    scored, others = samples[:3], samples[1:]
    corpora = [[text.split() for text in corpus] for corpus in references().values()]

    def work():
        smoothing = SmoothingFunction().method1
        *_, among_samples = (
            corpus_bleu([corpus] * len(scored), scored, smoothing_function=smoothing)
            for corpus in (*corpora, others)
        )
        # Two of the three are among their own references, and so match in full.
        assert 2 / 3 <= among_samples < 1

    return work, {"units": len(scored)}
