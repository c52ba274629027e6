"""What JAX compiles."""

import json
import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

from bertgan import BertganError, Experiment
from bertgan.backends.jax import JaxBackend
from bertgan.domain.rows import bidirectional
from bertgan.domain.text.batching import pad
from bertgan.ports.generator import Update
from tests import toys


@pytest.mark.slow
def test_a_whole_trial_compiles_each_program_once(compiled, toy_settings, tmp_path):
    # Three lengths, of which validation alone holds at least two: no length fills 7 batches.
    changes = {"sampling.count": 6, "training.batches": 6, "validation.batches": 7}
    experiment = Experiment(**toy_settings, **changes, backend="jax", **{"validation.steps": 20})
    result = experiment.run(tmp_path, progress=False)
    assert len({record["length"] for record in result.training}) > 1
    # Two phases, in sampling and in validation.
    expected = {"_sample": 1, "_by_logits": 1, "_run_phase": 4}
    # One for each shape of weight. Only the discriminator's gradient is scaled on its own.
    expected |= {"zeros_like": 10, "_squares": 10, "adamw": 10, "_scaled": 9}
    # Each kind of stage, which the models and all their layers share. A backward pass either
    # starts a gradient or adds to it.
    assert compiled == expected | {"_forward": 8, "_backward": 14, "_applied": 13}


@pytest.mark.slow
def test_more_layers_compile_no_more_programs_for_training(compiled, tmp_path):
    def learn(layers):
        shape = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
        folder = toys.save_random_bert(tmp_path / str(layers), num_hidden_layers=layers, **shape)
        batch, generator = pad([[5] * 4]), JaxBackend("cpu", "float32").generator(folder)
        rows = replace(bidirectional(batch, batch.ids, np.ones((1, 4))), dropout=1)
        generator.learn([rows], Update(0, 1, (0, 0), 0, 1))
        return compiled.copy()

    assert learn(2) == learn(4) != {}


def test_compiled_programs_are_kept_on_disk():
    JaxBackend("cpu", "float32")
    assert jax.config.jax_compilation_cache_dir


def test_another_kind_of_causal_model_is_sent_to_torch(toy_gpt2, tmp_path):
    path = shutil.copytree(toy_gpt2, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_type": "llama"}))
    with pytest.raises(BertganError, match=r"llama.*backend torch"):
        JaxBackend("cpu", "float32").causal(path.parent)
