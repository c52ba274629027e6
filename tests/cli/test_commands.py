import json

import pytest

from bertgan.domain.sampling.methods import METHODS


def test_a_stage_is_scored_just_as_its_file_is(bertgan, config, toy_settings, tmp_path):
    assert bertgan("run", config, "--seed", 4, "--set", "sampling.count=5").status == 0
    folder, [corpus] = tmp_path / "runs" / "toy-4", toy_settings["data"]["corpora"]
    options = ["--ref", corpus, "--judge", toy_settings["scoring"]["judge"], "--bleu-order", 2]
    options += ["--tokens", "space"]
    done = bertgan("score", folder / "samples/after.txt", *options, "--device", "cpu", "--json")
    scored = json.loads(done.out)
    assert scored == json.loads((folder / "results.json").read_text())["stages"]["after"]
    assert [*scored] == ["count", "mean_length", "scores", "signatures", "warnings"]
    assert scored["count"] == 5


def test_the_baseline_the_judge_and_validation_can_be_left_out(bertgan, config):
    changes = ["baseline.model=none", "scoring.judge=none", "validation.batches=0"]
    done = bertgan("run", config, *(f"--set={change}" for change in changes))
    assert done.status == 0
    assert "self_bleu" in done.out
    assert not any(word in done.out for word in ("baseline", "perplexity", "validation"))


@pytest.mark.parametrize("sampler", METHODS)
def test_generate_gives_exactly_n_samples_at_any_batch_size(bertgan, toy_bert, sampler):
    def generate(*options):
        options = "--sampler", sampler, "--precision", "float32", *options
        return bertgan("generate", "--model", toy_bert, "-n", 7, "--length", 6, *options).out

    samples = generate("--batch-size", 3)
    assert [len(line.split()) for line in samples.splitlines()] == [6] * 7
    assert "[" not in samples
    assert generate("--batch-size", 50) == samples != generate("--seed", 1)


def test_generate_warns_of_sites_never_drawn(bertgan, toy_bert):
    done = bertgan("generate", "--model", toy_bert, "--length=6", "--sampler=gibbs", "--steps=2")
    assert done.status == 0
    assert f"{done.out.count('[MASK]')} positions were never drawn" in done.err


def test_names_stay_text_in_the_table(bertgan, tmp_path):
    path = tmp_path / "[bold]a.txt"
    path.write_text("a b c d\n")
    done = bertgan("score", path, "--ref", f"[red]={path}")
    assert "[bold]a.txt" in done.out
    assert "bleu/[red]" in done.out
    assert "undefined" in done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run qiuck", "tiny, quick, thesis"),
        ("run missing.toml", "Cannot read missing.toml"),
        ("run toy.toml --set count", "KEY=VALUE"),
        ("run toy.toml --set sampling.cuont=3", "sampling.count"),
        ("run toy.toml --set sampling.length=15", "Use 14 or less"),
        ("run toy.toml --set data.max_ids=17", "Use 16 or less"),
        ("run toy.toml --set training.batch_size=50", "60 sentences read"),
        ("run toy.toml --set data.corpora=['wiki']", "wiki103"),
        ("run toy.toml --set scoring.judge=.", "config.json"),
        ("run toy.toml --set scoring.judge={bert}", "causal model"),
        ("run toy.toml --set model={gpt}", "no token with which to begin or end"),
        ("run toy.toml --set model=no/such/folder", "Check the name"),
        ("run toy.toml --device cuda:99", "no device cuda:99"),
        ("run toy.toml --device cuda:99 --backend jax", 'pip install "jax[cuda13]"'),
        ("run toy.toml --out toy.toml", "is not a run"),
        ("run toy.toml --set scoring.judge=fairseq:model.pt", "model.pt, which does not exist"),
        ("study toy.toml --seeds 1,two", "--seeds takes numbers"),
        ("study toy.toml --seeds 1,2,1", "seed 1 is given more than once"),
        ("study toy.toml --seeds ,", "at least one seed"),
        ("study toy.toml --seeds 1,-2", "seed = -2"),
        ("study toy.toml --set training.batch_size=50", "60 sentences read"),
        ("study toy.toml --out .", "is not a study"),
        ("study toy.toml --scheduler nothing://127.0.0.1:1", "Check the address"),
        ("report .", "is not a run"),
        ("download toy.toml --set model=no/such/folder", "Check the name"),
        ("generate --sampler shuffle", "one of gibbs, sweep"),
        ("generate --model {bert} --length 9-3", "a range such as 8-20"),
        ("generate --model {bert} --length 4-99999999", "Use 14 or less"),
        ("generate --model {bert} --length 14 --prefix a", "Use 13 or less"),
        ("generate --model {bert} --length 4 --steps 999999999", "Take fewer steps"),
        ("generate --model {bert} --length 4 -n 999999 --batch-size 999999", "a smaller batch"),
        ("run toy.toml --set validation.steps=19999999", "Take fewer steps"),
        ("run toy.toml --set training.batches=99999999", "must not be above"),
        ("run toy.toml --column a --column b", "--column"),
        ("study toy.toml --column a --column b", "--column"),
        ("run toy.toml --set own.plan=mine", "need your own mine"),
        ("run toy.toml --corpus missing.csv", "no corpus or file 'missing.csv'"),
        ("fill", "--file"),
        ("fill abc", "Write [MASK]"),
        ("fill [MASK] --mask-share 0.5", "gaps of its own"),
        ("fill abc --mask-share 15", "less than or equal to 1"),
        ("fill [MASK] --min-log-prob 0.5", "less than or equal to 0"),
        ("fill [MASK:15] --model {bert}", "Text 1 has 15 tokens"),
        ("fill [MASK] --model {bert} --words toy.toml", "not one token"),
        ("score toy.toml --tokens words", "'characters'"),
        ("score toy.toml --format excel", "--format is 'excel'"),
        ("score toy.toml --encoding klingon", "--encoding"),
        ("score missing.txt", "Cannot read missing.txt"),
        ("score toy.toml --ref other.txt", "NAME=FILE"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line_before_any_work(
    bertgan, config, toy_bert, toy_gpt, tmp_path, arguments, message
):
    done = bertgan(*(word.format(bert=toy_bert, gpt=toy_gpt) for word in arguments.split()))
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not (tmp_path / "runs").exists()
