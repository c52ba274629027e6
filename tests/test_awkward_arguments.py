"""Arguments and settings in forms that users really give."""

import shutil
import unicodedata
from typing import get_args

import pytest

from bertgan import BertganError, Experiment, Scores, Study, score, write_report
from bertgan.adapters.files.rows import FORMATS
from bertgan.config.settings import DataSettings


def test_references_need_no_name(tmp_path):
    (tmp_path / "mine.txt").write_text("a b c d")
    assert score(["a b c d"], ["a b c d"]).scores["bleu/reference"] == pytest.approx(100)
    assert score(["a b c d"], tmp_path / "mine.txt").scores["bleu/mine"] == pytest.approx(100)
    with pytest.raises(BertganError, match="give its name alone"):
        score(["a b c d"], ["wiki103", "tbc"])


def test_an_accent_is_one_character_of_the_length():
    assert score([unicodedata.normalize("NFD", "thé")], tokens="characters").mean_length == 3


def test_an_empty_list_of_texts_is_not_the_presets_corpus(tmp_path):
    (stored := tmp_path / "config.toml").write_text('[data]\ncorpora = ["starter"]\ntexts = []')
    for make in (
        lambda: Experiment(data={"texts": []}),
        lambda: Experiment.from_preset("tiny", data={"texts": iter([])}),
        lambda: Experiment.from_file(stored, data={"texts": []}),
    ):
        with pytest.raises(BertganError, match=r"data\.texts is empty"):
            make()
    config = Experiment.from_file(stored).config
    assert config.data.corpora == ("starter",)
    assert Experiment(**config.model_dump()).config.model_dump() == config.model_dump()


def test_the_settings_take_every_format_and_a_columns_number():
    assert set(get_args(DataSettings.model_fields["format"].annotation)) == set(FORMATS)
    assert Experiment(data={"column": 2}).config.data.column == "2"


def test_any_path_may_begin_with_a_tilde_that_names_no_user(toy_settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(toy_settings["model"], "~a model")
    experiment = Experiment(**toy_settings | {"model": "~a model"})
    experiment.run("~a study/seed-9", progress=False)
    assert experiment.finished_in("~a study/seed-9")
    assert list(Study(experiment, [9]).run("~a study").trials) == [9]
    assert write_report("~a study", out="~a report").samefile(tmp_path / "~a report/report.html")
    judge = Experiment(scoring={"judge": "fairseq:~a judge"}).config.scoring.judge
    assert judge == f"fairseq:{tmp_path / '~a judge'}"


def test_deep_toml_is_a_one_line_error(bertgan, tmp_path):
    deep = "[" * 5000 + "]" * 5000
    (tmp_path / "arrays.toml").write_text(f"seed = {deep}")
    (tmp_path / "tables.toml").write_text(f"[{'a.' * 2000}a]")
    for arguments in [tmp_path / "arrays.toml"], [tmp_path / "tables.toml"], [f"--set=seed={deep}"]:
        done = bertgan("run", *arguments, "--out", tmp_path / "run")
        assert (done.status, done.err.count("\n")) == (2, 1)
        assert "nested too deeply" in done.err


def test_no_escape_code_in_a_files_name_or_text_is_printed_raw(bertgan, tmp_path):
    (file := tmp_path / "\x1b[2J.txt").write_text("\x1b[31m a\nb c")
    for command in ("score", file, "--ref", file), ("sheet", file, "--out", tmp_path):
        done = bertgan(*command)
        assert done.status == 0
        assert "\x1b" not in done.out + done.err
    assert r"\u001b [31m a" in (tmp_path / "sheet.csv").read_text("utf-8")


@pytest.mark.slow
def test_fill_spells_out_an_escape_code(bertgan, toy_bert):
    assert bertgan("fill", "\x1b[2J [MASK]", "--model", toy_bert).out.startswith(r"\u001b[2J ")


@pytest.mark.slow
def test_a_metric_may_give_other_scores_at_each_stage_and_seed(toy_settings, tmp_path):
    class FirstSample:
        def measure(self, samples):
            return Scores({f"begins {samples[0]}": 1})

    names = set()
    for seed in 1, 2:
        experiment = Experiment(**toy_settings, seed=seed, metrics=[FirstSample()])
        result = experiment.run(tmp_path / f"seed-{seed}", progress=False)
        names |= {f"begins {samples[0]}" for samples in result.samples.values()}
    write_report(tmp_path)
    rows = (tmp_path / "tables/own.csv").read_text("utf-8").splitlines()[1:]
    assert len(rows) == len(names) > 3
