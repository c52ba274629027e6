"""A script for fairseq's environment, which reads texts and prints their scores as JSON lines."""

import json
import os
import sys
from importlib.metadata import version
from pathlib import Path


def main(checkpoint: Path) -> None:
    # fairseq logs to standard output.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    from fairseq.models.transformer_lm import TransformerLanguageModel

    model = TransformerLanguageModel.from_pretrained(
        str(checkpoint.parent), checkpoint.name, tokenizer="moses"
    ).eval()
    versions = {name: version(name) for name in ("fairseq", "sacremoses")}
    print(json.dumps(versions), file=answers, flush=True)
    for line in sys.stdin:
        # Texts are scored one at a time, as in the thesis, so that batching cannot affect a score.
        logs = [-model.score(text)["positional_scores"].mean().item() for text in json.loads(line)]
        print(json.dumps(logs), file=answers, flush=True)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
