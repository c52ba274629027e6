"""A copy of a masked language model with more tokens, which any backend can then load."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import ml_dtypes  # noqa: F401  (it lets NumPy read a checkpoint in bfloat16)
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.domain.noise import Stream
from bertgan.ports.text import Floats


@contextmanager
def with_new_tokens(folder: Path, biases: Floats, random: int = 0) -> Iterator[Path]:
    """Yield a temporary folder whose model has a new token for each of the output ``biases``.

    The first ``random`` new embeddings are drawn with the mean and spread of the old ones. The
    others are zero.
    """
    config = weights.read_config(folder)
    family = FAMILIES[config["model_type"]]
    try:
        stored = (
            each for path in weights.files(folder, config) for each in load_file(path).items()
        )
        arrays = {name: array.astype(np.float32, copy=False) for name, array in stored}
    except (OSError, SafetensorError) as error:
        raise weights.unreadable(folder, error) from error
    for name, old in arrays.items():
        if name in (family.decoder_bias, f"{family.decoder}.bias"):
            arrays[name] = np.concatenate([old, biases], dtype=np.float32)
        elif name.endswith(("word_embeddings.weight", f"{family.decoder}.weight")):
            noise = Stream(0, "new tokens").normal(random * old.shape[1]).reshape(-1, old.shape[1])
            zeros = np.zeros((len(biases) - random, old.shape[1]))
            new = old.mean(0) + noise * old.std(0)
            arrays[name] = np.concatenate([old, new, zeros], dtype=np.float32)
    with TemporaryDirectory(ignore_cleanup_errors=True) as parent:
        config["vocab_size"] += len(biases)
        weights.write(resized := Path(parent, folder.name), config, weights.GENERATOR, arrays)
        yield resized
