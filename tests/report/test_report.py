"""Reports on real folders."""

import base64
import csv
import json
import re
import shutil
import statistics
from xml.etree import ElementTree

import pytest
import tomli_w

from bertgan import BertganError, Experiment, write_report

pytestmark = pytest.mark.slow

AWKWARD = ["<script>alert(1)</script>", "=1+1", "[bold] a|b *c*", r"50% & $x_1$ \relax"]


@pytest.fixture(scope="module")
def results(toy_settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return [
        Experiment(**toy_settings, seed=seed).run(folder / f"seed-{seed}", progress=False)
        for seed in (1, 2, 3)
    ]


@pytest.fixture
def study(results, tmp_path):
    return shutil.copytree(results[0].folder.parent, tmp_path / "study")


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def charts(page):
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page.read_text("utf-8"))
    return ["".join(ElementTree.fromstring(base64.b64decode(svg)).itertext()) for svg in found]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_every_format_holds_the_mean_and_sd(results, study):
    page = write_report(study).read_text("utf-8")
    values = [result.stages["after"].scores["perplexity"] for result in results]
    mean, sd = statistics.mean(values), statistics.stdev(values)
    row = rows(study / "tables/perplexity.csv")[0]
    assert (float(row["after"]), float(row["after_sd"])) == pytest.approx((mean, sd))
    assert float(row["change_low"]) < float(row["change"]) < float(row["change_high"])
    assert f"{mean:.2f} ± {sd:.2f}" in page
    assert f"{mean:.2f} ± {sd:.2f}" in (study / "tables/perplexity.md").read_text("utf-8")
    assert rf"{mean:.2f} $\pm$ {sd:.2f}" in (study / "tables/perplexity.tex").read_text("utf-8")
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "Longwill (2020)" not in page + "".join(charts(study / "report.html"))


def test_one_run_has_intervals_over_its_samples(study):
    write_report(study / "seed-1")
    for row in rows(study / "seed-1/tables/bleu.csv"):
        assert row["after_sd"] == ""
        assert float(row["change_low"]) < float(row["change"]) < float(row["change_high"])


def test_missing_seeds_are_named(bertgan, study):
    (study / "seed-2/results.json").unlink()
    done = bertgan("report", study, "--seeds", "1,2,3,7")
    assert done.status == 0
    assert "Missing seeds: 2, 7." in done.err
    with pytest.raises(BertganError, match="no finished trial"):
        write_report(study / "seed-2")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.toml", "epochs = 2", "epochs = 5", r"epochs is 2 in seed-1 and 5 in seed-3"),
        ("results.json", "case:lower", "case:mixed", "the signature of bleu/toy"),
        ("manifest.json", '"revision": "', '"revision": "0', "models.model.revision"),
        ("config.toml", "seed = 3", "seed = 1", "seed-3 holds a run of seed 1"),
    ],
)
def test_unlike_trials_are_not_pooled(study, file, old, new, message):
    edit(study / "seed-3" / file, old, new)
    with pytest.raises(BertganError, match=message):
        write_report(study)
    assert not (study / "report.html").exists()


def test_unlike_runs_are_compared_with_a_warning(bertgan, toy_settings, study, tmp_path):
    changes = {"sampling.count": 4, "baseline.model": "none", "scoring.judge": "none"}
    other = Experiment(**toy_settings, **changes).run(tmp_path / "b/study", progress=False).folder
    done = bertgan("report", study, other, "--out", tmp_path / "both")
    assert "signatures differ: bleu/toy" in done.err
    table = rows(tmp_path / "both/tables/bleu.csv")
    assert [(row["run"], bool(row["baseline"])) for row in table[:2]] == [
        ("study", True),
        ("b/study", False),
    ]


def test_the_thesiss_settings_bring_its_figures_and_band(study):
    thesis = Experiment.from_preset("thesis", seed=1).config.model_dump(mode="json")
    (study / "seed-1/config.toml").write_text(tomli_w.dumps(thesis))
    log = study / "seed-1/training.jsonl"
    last = json.loads(log.read_text().splitlines()[-1])
    with log.open("a") as file:  # the thesis takes 108 steps
        file.writelines(f"{json.dumps(last | {'step': step})}\n" for step in range(7, 109))
    page = write_report(study / "seed-1")
    assert "9.01 ± 0.27" in page.read_text("utf-8")
    assert "288.62" not in page.read_text("utf-8")
    assert "Longwill (2020)" in charts(page)[1]


def test_users_text_stays_text(bertgan, study):
    run = (study / "seed-1").rename(study / "_[bold]<i>$x^$")
    (run / "samples/after.txt").write_text("".join(f"{text}\n" for text in [*AWKWARD, *"abc"]))
    assert run.name in bertgan("report", run).out
    page = (run / "report.html").read_text("utf-8")
    assert "<script>" not in page and "<i>" not in page
    assert "&lt;script&gt;" in page
    assert all(run.name in text for text in charts(run / "report.html"))
    stored = [row["after"] for row in rows(run / "tables/samples.csv")]
    assert stored == [AWKWARD[0], "'=1+1", *AWKWARD[2:], "a"]
    assert r"\[bold\] a\|b \*c\*" in (run / "tables/samples.md").read_text("utf-8")
    latex = (run / "tables/samples.tex").read_text("utf-8")
    assert r"50\% \& \$x\_1\$ \textbackslash{}relax" in latex
