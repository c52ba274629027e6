"""One whole trial of the preset ``thesis``, by the command, in the form of ``workloads``.

The models have the real shapes and random weights, and the corpora are random words, so no network
is needed.
"""

import shutil
import subprocess
import sys

from benchmarks.workloads import references
from bertgan.adapters.runs.run_folder import RunFolder

# A CPU would take hours, so a rehearsal there is this much smaller.
_REHEARSAL = {
    "sampling.count": 4,
    "sampling.steps": 4,
    "training.epochs": 1,
    "training.batches": 1,
    "validation.batches": 1,
    "validation.count": 2,
    "validation.steps": 4,
}


def save_models(folder):
    """Save GPT, and give it and GPT-2 tokenisers that have a token for each of BERT's words."""
    from tokenizers import Tokenizer
    from tokenizers.models import WordLevel
    from tokenizers.pre_tokenizers import Whitespace
    from transformers import OpenAIGPTConfig, OpenAIGPTLMHeadModel, PreTrainedTokenizerFast

    OpenAIGPTLMHeadModel(gpt := OpenAIGPTConfig()).save_pretrained(folder / "gpt")
    for name, size in ("gpt", gpt.vocab_size), ("gpt2", 50257):
        words = [*(f"word{n}" for n in range(size - 1)), end := "<|endoftext|>"]
        tokenizer = Tokenizer(WordLevel({word: n for n, word in enumerate(words)}, words[0]))
        tokenizer.pre_tokenizer = Whitespace()
        stock = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=end, eos_token=end)
        stock.save_pretrained(folder / name)


def thesis(models, backend, rehearsal):
    out, options = models / "trial", []
    for name, texts in references().items():
        # Sentences have 9 to 40 words, since the thesis trains on batches of each of those lengths.
        words = " ".join(texts * 2).split()
        rows = (words[n * len(texts[0].split()) :][: 9 + n % 32] for n in range(len(texts)))
        lines = (" ".join(f"word{2000 + int(word) % 28000}" for word in row) for row in rows)
        (models / f"{name}.txt").write_text("\n".join(lines), "utf-8")
        options += ["--corpus", models / f"{name}.txt"]
    settings = {"baseline.model": models / "gpt", "scoring.judge": models / "gpt2"}
    settings |= _REHEARSAL if rehearsal else {}
    options += ["--model", models / "bert", "--backend", backend, "--out", out]
    options += [f"--set={name}={value}" for name, value in settings.items()]

    def work():
        shutil.rmtree(out, ignore_errors=True)
        subprocess.run([sys.executable, "-m", "bertgan", "run", "thesis", *options], check=True)
        assert len(RunFolder(out).samples("after")) == settings.get("sampling.count", 1000)

    return work, {"units": 1}
