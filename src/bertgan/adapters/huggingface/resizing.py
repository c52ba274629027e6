"""A copy of a language model with more tokens, which any backend can then load."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from bertgan.adapters.huggingface import weights
from bertgan.domain.noise import Stream
from bertgan.ports.text import Floats

# These are the names of the weights that have a row for each token.
_BY_TOKEN = re.compile(
    r"(word_embeddings|shared|embed_tokens|wte|lm_head|predictions|decoder|vocab_projector)"
    r"\.(weight|bias)$"
)


@contextmanager
def with_new_tokens(folder: Path, biases: Floats) -> Iterator[Path]:
    """Yield a temporary folder whose model has a new token for each of the output ``biases``.

    The new embeddings are drawn with the mean and spread of the old ones. From the first bias that
    is not 0 on, they are zero, so that those tokens' logits begin as their biases.
    """
    # This lets NumPy read a checkpoint in bfloat16. It is slow to import, so it is here.
    import ml_dtypes  # noqa: F401

    config = weights.read_config(folder)
    random = int(np.argmax(np.r_[biases, 1] != 0))
    try:
        stored = (
            each for path in weights.files(folder, config) for each in load_file(path).items()
        )
        arrays = {name: array.astype(np.float32, copy=False) for name, array in stored}
    except (OSError, SafetensorError) as error:
        raise weights.unreadable(folder, error) from error
    for name, old in arrays.items():
        if not _BY_TOKEN.search(name) or old.shape[:1] != (config["vocab_size"],):
            continue
        if old.ndim == 1:
            arrays[name] = np.concatenate([old, biases], dtype=np.float32)
        else:
            noise = Stream(0, "new tokens").normal(random * old.shape[1]).reshape(-1, old.shape[1])
            zeros = np.zeros((len(biases) - random, old.shape[1]))
            new = old.mean(0) + noise * old.std(0)
            arrays[name] = np.concatenate([old, new, zeros], dtype=np.float32)
    with TemporaryDirectory(ignore_cleanup_errors=True) as parent:
        config["vocab_size"] += len(biases)
        weights.write(resized := Path(parent, folder.name), config, weights.GENERATOR, arrays)
        yield resized
