"""A discriminator that is trained alone after the generator, and selects among its samples."""

import shutil

import pytest

from bertgan import BertganError, Experiment, write_report
from bertgan.config import flatten
from tests import toys
from tests.runs.stopping import assert_refused, outcome, stop

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def settings(toy_settings, tmp_path_factory):
    """Real text has only a, b and c, and the generator is hardly trained."""
    corpus = tmp_path_factory.mktemp("abc") / "abc.txt"
    corpus.write_text("\n".join(toys.sentences(300)).translate(str.maketrans("defg", "abca")))
    return flatten(toy_settings) | {
        "data.corpora": [str(corpus)],
        "data.batching": "mixed",
        "baseline.model": "none",
        "scoring.judge": "none",
        "sampling.sampler": "ancestral",
        "sampling.steps": "auto",
        "sampling.length": "corpus",
        "sampling.temperature": 3.0,
        "sampling.before": False,
        "sampling.count": 40,
        "sampling.batch_size": 64,
        "training.estimator": "mlm",
        "training.batch_size": 16,
        "training.discriminator.rate": 0.01,
        "validation.batches": 2,
        "critic.samples": 300,
        "training.dropout": False,
        "critic.token_epochs": 15,
        "critic.epochs": 4,
        # About one sample in 30 has only real words.
        "critic.candidates": 64,
    }


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    return Experiment(**settings).run(tmp_path_factory.mktemp("critic"), progress=False)


def share_of_real_words(samples):
    words = " ".join(samples).split()
    return sum(word in "abc" for word in words) / len(words)


def test_it_learns_what_is_real_and_selects_that(run):
    assert share_of_real_words(run.samples["after"]) < 0.7
    assert share_of_real_words(run.samples["selected"]) > 0.8
    validation = run.critic[-1]["validation"]
    assert validation["pairs"] == 30
    assert validation["auc"] > 0.85
    tokens = [record["token_loss"] for record in run.critic if "token_loss" in record]
    # About a third of the tokens are replaced, so a constant guess has a loss of 0.63.
    assert sum(tokens[-4:]) / 4 < 0.55


def test_the_generator_and_its_samples_are_those_of_a_run_without_it(run, settings, tmp_path):
    plain = Experiment(**settings | {"critic.samples": 0, "sampling.count": 300})
    plain = plain.run(tmp_path, progress=False)
    assert run.training == plain.training
    assert run.samples["after"] == plain.samples["after"][:40]
    assert (run.folder / "samples/fakes.txt").read_text().splitlines() == plain.samples["after"]


@pytest.mark.parametrize(
    ("task", "share"), [("fakes", 0.5), ("critic", 0.1), ("critic", 0.8), ("selected", 0.5)]
)
def test_a_stop_changes_nothing(run, settings, tmp_path, task, share):
    again = Experiment(**settings).run(
        stop(Experiment(**settings), tmp_path, task, share), progress=False
    )
    assert (outcome(again), again.critic) == (outcome(run), run.critic)
    assert not list(tmp_path.glob("*.npz"))


def test_training_the_generator_again_forgets_the_critic(run, settings, tmp_path):
    stop(Experiment(**settings), tmp_path, "selected", 0.5)
    shutil.rmtree(tmp_path / "generator")
    (tmp_path / "samples/fakes.txt").write_text("g g g\n" * 300)
    again = Experiment(**settings).run(tmp_path, progress=False)
    assert (outcome(again), again.critic) == (outcome(run), run.critic)


def test_a_finished_run_gets_a_critic_with_no_more_training(run, settings, tmp_path):
    plain = Experiment(**settings | {"critic.samples": 0}).run(tmp_path / "plain", progress=False)
    added = {"training.start_from": str(plain.folder), "training.epochs": 0}
    result = Experiment(**settings | added).run(tmp_path / "added", progress=False)
    assert (result.training, result.samples["after"]) == ([], run.samples["after"])
    assert share_of_real_words(result.samples["selected"]) > 0.8


def test_the_report_and_the_command_show_both_sets(run, bertgan, tmp_path):
    write_report(run.folder, out=tmp_path)
    assert "| Selected |" in (tmp_path / "tables/bleu.md").read_text()
    auc = f"{100 * run.critic[-1]['validation']['auc']:.2f}"
    assert auc[:4] in (tmp_path / "tables/critic.md").read_text()
    shown = bertgan("run", run.folder / "config.toml", "--out", run.folder)
    assert "First samples, selected" in shown.out
    assert "Discriminator on 30 held-out pairs" in shown.out

    model = "--model", run.folder / "generator", "-n", 40, "--candidates", 64
    selected = bertgan("generate", *model, "--discriminator", run.folder).out.splitlines()
    assert share_of_real_words(selected) > 0.8


def test_a_lost_log_is_noticed(run, settings, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "run")
    (copy / "critic.jsonl").unlink()
    assert_refused(Experiment(**settings), copy, r"critic\.jsonl is missing")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"training.estimator": "thesis"}, "to mlm"), ({"sampling.length": 4}, "to corpus")],
)
def test_settings_that_cannot_work_are_refused_at_once(settings, change, message):
    with pytest.raises(BertganError, match=message):
        Experiment(**settings | change).check()


def test_both_backends_train_the_same_critic(settings, tmp_path):
    ours, theirs = (
        Experiment(**settings | {"backend": name, "critic.epochs": 1}).run(
            tmp_path / name, progress=False
        )
        for name in ("torch", "jax")
    )
    for first, second in zip(ours.critic, theirs.critic, strict=True):
        assert flatten(first) == pytest.approx(flatten(second), abs=5e-3)
    assert ours.samples == theirs.samples
