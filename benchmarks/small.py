"""A caption generator that trains in minutes: a small BERT with only the tokens that `coco` has.

python -m benchmarks.small FOLDER [MODEL]
"""

import sys
from pathlib import Path

from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, BertTokenizer, set_seed

from bertgan.adapters.files.corpora import load_corpora

MINILM, LAYERS = "sentence-transformers/all-MiniLM-L6-v2", 4


def main(folder, name=MINILM):
    """Write the untrained model to the folder, with no more than its first `LAYERS` layers."""
    set_seed(0)  # MiniLM has no masked-LM head, so one is drawn
    layers = min(LAYERS, AutoConfig.from_pretrained(name).num_hidden_layers)
    model = AutoModelForMaskedLM.from_pretrained(name, num_hidden_layers=layers)
    tokenizer = AutoTokenizer.from_pretrained(name)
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
    main(Path(sys.argv[1]), *sys.argv[2:])
