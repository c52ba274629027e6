"""Several systems' files, scored as the Texygen benchmark does."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bertgan import BertganError, score
from bertgan.adapters.files.corpora import load_corpora

SAMPLES = ["the red fox runs home.", "the old owl doesn't sit still.", "the red owl runs home."]
NAMES = ["leakgan", "maligan", "mle", "rank", "seq", "textgan"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(NAMES):
        Path(f"{name}.txt").write_text("\n".join([*SAMPLES, "the red fox " * number + "sits ."]))
    Path("coco-test").write_text("the red fox runs home .\nthe old owl does n't sit .\n")
    return [f"{name}.txt" for name in NAMES]


def test_treebank_tokens_split_off_stops_and_clitics():
    found = score(
        ["He doesn't run, she does."], ["he does n't run , she does ."], tokens="treebank"
    )
    assert found.scores["bleu_texygen/reference"] == pytest.approx(100)


def test_several_orders_give_what_each_gives_alone():
    together = score(SAMPLES, SAMPLES[:1], bleu_order=[5, 2, 2])
    for order in 2, 5:
        alone = score(SAMPLES, SAMPLES[:1], bleu_order=order)
        for key in "bleu{}/reference", "bleu_texygen{}/reference", "self_bleu{}":
            assert together.scores[key.format(order)] == alone.scores[key.format("")]
            assert together.signatures[key.format(order)] == alone.signatures[key.format("")]
    assert "self_bleu" not in together.scores
    assert score(SAMPLES, bleu_order="2,3") == score(SAMPLES, bleu_order=[2, 3])
    assert score(SAMPLES, bleu_order=[2]) == score(SAMPLES, bleu_order=2)


@pytest.mark.parametrize("orders", [[], [2, 9], "2;3"])
def test_a_bad_order_is_refused(orders):
    with pytest.raises(BertganError, match="bleu_order"):
        score(SAMPLES, bleu_order=orders)


def test_an_embedder_needs_references():
    with pytest.raises(BertganError, match="Name some with references"):
        score(SAMPLES, embedder="any/model")


def test_a_file_named_like_a_later_corpus_is_still_the_file(files):
    assert len(load_corpora(["coco-test"])["coco-test"].sentences) == 2


def test_six_files_fit_eighty_columns_with_nothing_folded(bertgan, files, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    done = bertgan("score", *files, "--ref", "coco-test", "--bleu-order", "2,3")
    heading, _, *rows = (line.split() for line in done.out.splitlines())
    assert heading == ["score", *NAMES]
    assert {len(row) for row in rows} == {7}
    assert "bleu_texygen3/coco-test" in [row[0] for row in rows]


def test_the_tables_and_chart_hold_the_scores_and_keep_names_as_text(bertgan, files):
    name = str(Path(files[0]).rename("=$a_b$|<i>.txt"))
    options = (
        "--ref",
        "*r*=coco-test",
        "--tokens",
        "treebank",
        "--bleu-order",
        "2,3",
        "--out",
        "out",
    )
    printed = json.loads(bertgan("score", name, files[1], *options, "--json").out)
    first, second = csv.DictReader(Path("out/tables/texygen.csv").read_text("utf-8").splitlines())
    assert (first["file"], second["samples"]) == (f"'{name}", "4")
    for key in "bleu_texygen2/*r*", "self_bleu_texygen3":
        assert float(second[key]) == printed[files[1]]["scores"][key]
    markdown = Path("out/tables/texygen.md").read_text("utf-8")
    assert r"| bleu_texygen2/\*r\* |" in markdown and r"| =\$a\_b\$\|\<i\>.txt |" in markdown
    assert r"=\$a\_b\$\textbar{}" in Path("out/tables/texygen.tex").read_text("utf-8")
    chart = "".join(ElementTree.parse("out/quality-and-diversity.svg").getroot().itertext())
    assert name in chart and "self_bleu_texygen3" in chart

    assert bertgan("score", files[1], "--out", "out").status == 0
    assert not Path("out/quality-and-diversity.svg").exists()
