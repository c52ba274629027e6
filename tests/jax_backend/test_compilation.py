"""What is particular to JAX: what compiles, and packing."""

import json
import shutil

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError, Experiment
from bertgan.backends.jax import JaxBackend
from bertgan.backends.jax.bert import Encoder
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.packing import Packed
from bertgan.backends.jax.stages import Stages
from bertgan.backends.jax.tokens import Tokens
from bertgan.domain.noise import Stream, fold, unit_interval
from bertgan.domain.text.batching import pad
from tests import toys


@pytest.mark.slow
def test_a_whole_trial_compiles_each_program_once(compiled, toy_settings, tmp_path):
    # Three lengths, of which validation alone holds at least two: no length fills 7 batches.
    changes = {"sampling.count": 6, "training.batches": 6, "validation.batches": 7}
    experiment = Experiment(**toy_settings, **changes, backend="jax", **{"validation.steps": 20})
    result = experiment.run(tmp_path, progress=False)
    assert len({record["length"] for record in result.training}) > 1
    # Two phases, in sampling and in validation.
    expected = {"_sample": 1, "_log_probs": 1, "_slopes": 1, "_run_phase": 4}
    # One for each shape of weight. Only the discriminator's gradient is scaled on its own.
    expected |= {"zeros_like": 10, "_squares": 10, "_adamw": 10, "_scaled": 9}
    # Each kind of stage, which the two models and all their layers share. A way back either
    # starts a gradient or adds to it.
    assert compiled == expected | {"_forward": 13, "_backward": 14, "_applied": 7}


@pytest.mark.slow
def test_more_layers_compile_no_more_programs_for_training(compiled, tmp_path):
    def learn(layers):
        shape = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
        folder = toys.save_random_bert(tmp_path / str(layers), num_hidden_layers=layers, **shape)
        batch, generator = pad([[5] * 4]), JaxBackend("cpu", "float32").generator(folder)
        generator.learn(batch, batch.ids, np.ones((1, 4)), dropout=1)
        return compiled.copy()

    assert learn(2) == learn(4) != {}


def test_compiled_programs_are_kept_on_disk():
    JaxBackend("cpu", "float32")
    assert jax.config.jax_compilation_cache_dir


@given(st.lists(st.integers(1, 128), min_size=1, max_size=20))
def test_packing_keeps_every_sentence_whole_in_chunks_of_one_shape(lengths):
    batch = pad([1000 * number + np.arange(1, 1 + n) for number, n in enumerate(lengths)])
    packed, sites = Packed(batch, jax.devices("cpu")[0]), np.arange(max(lengths))
    assert {chunk.ids.shape for chunk in packed.chunks} == {(2, 128)}
    inside = sites < batch.lengths[:, None]
    assert (packed.collect([c.ids for c in packed.chunks], sites) == batch.ids)[inside].all()
    seen = packed.collect([chunk.visible().sum(-1) for chunk in packed.chunks], sites)
    assert (seen == batch.lengths[:, None]).all()


def test_dropout_keeps_the_mean_and_draws_each_mask_apart(toy_bert):
    encoder, batch = load(Encoder, toy_bert, jax.devices("cpu")[0]), pad([[5] * 10] * 128)
    tokens = Tokens(batch, encoder, Stages("float32", learning=False), dropout=5)
    ones = jax.numpy.ones((tokens.size, 16))
    first, second = (np.asarray(tokens.dropout(0.1)(ones)).ravel() for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


def test_another_kind_of_causal_model_is_sent_to_torch(toy_gpt2, tmp_path):
    path = shutil.copytree(toy_gpt2, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_type": "llama"}))
    with pytest.raises(BertganError, match=r"llama.*backend torch"):
        JaxBackend("cpu", "float32").causal(path.parent)


def test_dropout_numbers_a_token_by_its_place_in_a_chunk_as_the_thesis_preset_needs(toy_bert):
    encoder = load(Encoder, toy_bert, jax.devices("cpu")[0])
    tokens = Tokens(pad([[5] * 15] * 30), encoder, Stages("float32", False), dropout=5)
    # Eight sentences fill a row of 128, so the 26th is the second in the second chunk's second row.
    token, place, key = 25 * 15 + 3, 128 + 15 + 3, fold(Stream(5).keys(1), np.int32([0]))
    draws = unit_interval(fold(key, 16 * place + np.arange(16, dtype=np.int32)))
    found = tokens.dropout(0.5)(jax.numpy.ones((tokens.size, 16)))[token]
    assert found.tolist() == (2.0 * (draws > 0.5)).tolist()
