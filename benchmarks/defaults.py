"""How many samples are Latin-script words, at the defaults of ``generate``.

python -m benchmarks.defaults > docs/measured/defaults.md
"""

import sys

from bertgan import generate
from bertgan.domain.sampling.opening import is_stray

MODELS = (
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "FacebookAI/roberta-base",
    "answerdotai/ModernBERT-base",
)
COUNT = 100


def is_latin(text: str) -> bool:
    """It has letters, and all of them are Latin."""
    return any(map(str.isalpha, text)) and not is_stray(text)


def is_mostly_letters(text: str) -> bool:
    return 2 * sum(map(str.isalpha, text)) >= len(text.replace(" ", ""))


def main() -> None:
    print(f"| Model | Latin script, of {COUNT} | And at least half letters |\n|---|--:|--:|")
    for model in MODELS:
        samples = generate(COUNT, model=model)
        latin = list(filter(is_latin, samples))
        print(f"| {model} | {len(latin)} | {sum(map(is_mostly_letters, latin))} |", flush=True)
        print(model, *samples, sep="\n", file=sys.stderr)


if __name__ == "__main__":
    main()
