"""Runs whose generator is a causal or encoder-decoder model, or writes plain text left to right."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import bertgan as package
from bertgan import BertganError, Experiment
from tests import toys
from tests.release.stored import examples
from tests.runs.stopping import outcome, stop

pytestmark = pytest.mark.slow
TRAINING = {"training.epochs": 3, "training.generator.rate": 0.01, "precision": "float32"}
PROMPTS = ["a b c d", "g f", "c c c a b e"]


@pytest.fixture(scope="module", params=["t5", "gpt2", "chat"])
def experiment(request, toy_pairs, tmp_path_factory):
    model = toys.save_writer(tmp_path_factory.mktemp(request.param), request.param)
    return Experiment(model=str(model), **toy_pairs | TRAINING)


@pytest.fixture(scope="module")
def result(experiment, tmp_path_factory):
    return experiment.run(tmp_path_factory.mktemp("run"), progress=False)


def test_the_cards_lines_give_the_same_answer_with_transformers_alone(result, capsys):
    folder = result.folder / "generator"
    (_, ours), (_, theirs) = examples((folder / "README.md").read_text("utf-8"))
    for prompt in PROMPTS:
        for code in ours, theirs:
            exec(code.replace("NAME", str(folder)).replace("PROMPT", prompt), {})
        listed, text = capsys.readouterr().out.splitlines()
        assert listed.replace(" [...]", "") == repr([[text.strip()]])


def test_a_card_has_no_path_and_no_training_text(result, experiment):
    card = (result.folder / "generator/README.md").read_text("utf-8")
    assert result.verdict in card
    assert str(result.folder.parent) not in card
    assert not any(text in card for text in toys.sentences(60) if len(text) > 4)


def test_a_model_loads_by_name_from_the_hubs_cache(result, tmp_path, monkeypatch):
    from huggingface_hub import constants

    repository, commit = tmp_path / "models--us--trained", "1" * 40
    shutil.copytree(result.folder / "generator", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    by_name, by_path = map(package.load, ("us/trained", result.folder / "generator"))
    assert by_name.answer(PROMPTS) == by_path.answer(PROMPTS)


def test_threads_that_share_a_model_get_their_own_answers(result):
    model = package.load(result.folder / "generator")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.answer, PROMPTS * 4))
    assert found == [model.answer(prompt) for prompt in PROMPTS] * 4


def test_filling_is_refused_in_one_line(result, bertgan):
    done = bertgan("fill", "a [MASK]", "--model", result.folder / "generator")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)


def test_a_stopped_run_ends_as_a_whole_one_does_with_the_same_curves(experiment, result, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    stop(experiment, tmp_path, "training", 0.5)
    assert outcome(experiment.run(tmp_path, progress=False)) == outcome(result)
    curve = EventAccumulator(str(tmp_path / "tensorboard/training")).Reload().Scalars("answer_loss")
    logged = {record["step"]: record["answer_loss"] for record in result.training}
    assert [(x.step, x.value) for x in curve] == [(n, pytest.approx(x)) for n, x in logged.items()]


def test_a_discriminator_of_another_kind_teaches_it(result, roomy_bert, tmp_path):
    settings = {"gan.steps": 2, "gan.batch_size": 4, "critic.epochs": 1}
    settings |= {"training.start_from": result.folder, "critic.model": str(roomy_bert)}
    taught = Experiment.from_preset("gan", **settings).run(tmp_path, progress=False)
    assert taught.samples["before"][: len(result.prompts)] == result.samples["after"]
    assert taught.gan[0]["generator_gradient_norm"] > 0
    assert "the control on held-out prompts" in taught.verdict


def test_jax_trains_gpt2_as_pytorch_does_and_refuses_the_others(toy_pairs, tmp_path):
    def run(kind, backend):
        model = toys.save_writer(tmp_path / kind, kind)
        short = {"training.epochs": 1, "training.dropout": False, "backend": backend}
        experiment = Experiment(model=str(model), **toy_pairs | TRAINING | short)
        return experiment.run(tmp_path / f"{kind}-{backend}", progress=False)

    torch, jax = ([x["answer_loss"] for x in run("gpt2", b).training] for b in ("torch", "jax"))
    assert jax == pytest.approx(torch, rel=1e-3)
    with pytest.raises(BertganError, match="torch"):
        run("t5", "jax")


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_plain_text_is_written_at_lengths_of_the_models_own(kind, toy_bert, toy_texts, tmp_path):
    start = toy_bert if kind == "bert" else toys.save_writer(tmp_path / kind, kind)
    experiment = Experiment(model=str(start), **toy_texts | TRAINING)
    result = experiment.run(tmp_path / "run", progress=False)
    assert len({len(text.split()) for text in result.samples["after"]}) > 2
    model = package.load(result.folder / "generator")
    assert all(text.startswith("g g") for text in model.generate(5, prefix="g g"))
    assert not any("a" in text.split() for text in model.generate(20, exclude=["a"]))
    plain, guided = (
        " ".join(model.generate(10, seed=1, guide=guide)).count("b")
        for guide in (None, lambda texts: [5.0 * text.count("b") for text in texts])
    )
    assert guided > plain
    if kind == "bert":
        assert model.fill("a [MASK] c")[0].gaps[0] in toys.WORDS
        assert {len(text.split()) for text in model.generate(4, sampler="gibbs", length=3)} == {3}


def test_each_sample_is_printed_on_one_line(bertgan, tmp_path):
    model = toys.save_writer(tmp_path, "gpt2")
    printed = bertgan("generate", "-n", 3, "--prefix", "a\nb", "--seed", 1, "--model", model).out
    samples = package.generate(3, prefix="a\nb", seed=1, model=model)
    assert list(map(json.loads, printed.splitlines())) == samples


def test_an_encoder_decoder_model_needs_prompts(toy_texts, tmp_path):
    model = toys.save_writer(tmp_path / "t5", "t5")
    with pytest.raises(BertganError, match="which needs prompts"):
        Experiment(model=str(model), **toy_texts).run(tmp_path / "run")
