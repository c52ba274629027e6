"""A caption generator that trains in minutes: BERT-Tiny with only the tokens that `coco` has.

python -m benchmarks.small FOLDER
"""

import sys
from pathlib import Path

from transformers import AutoModelForMaskedLM, AutoTokenizer, BertTokenizer

from bertgan.storage.corpora import load_corpora

TINY = "google/bert_uncased_L-2_H-128_A-2"


def main(folder):
    """Write the untrained model to the folder."""
    model, tokenizer = (k.from_pretrained(TINY) for k in (AutoModelForMaskedLM, AutoTokenizer))
    captions = list(load_corpora(["coco"])["coco"].sentences)
    used = {token for row in tokenizer(captions).input_ids for token in row}
    kept = sorted(used | set(tokenizer.all_special_ids))
    words, bias = model.get_input_embeddings().weight[kept], model.cls.predictions.bias[kept]
    model.resize_token_embeddings(len(kept))
    model.get_input_embeddings().weight.data[:], model.cls.predictions.bias.data[:] = words, bias
    model.save_pretrained(folder)
    tokens = tokenizer.convert_ids_to_tokens(kept)
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
