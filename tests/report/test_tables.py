"""Tables of scores that are given only sometimes, their titles, and escape codes in them."""

import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from rich.console import Console

from bertgan import Evaluation, Result
from bertgan.adapters.report import summary
from bertgan.adapters.report.arms import Arm
from bertgan.adapters.report.formats import FORMATS, as_markdown
from bertgan.adapters.report.page import page
from bertgan.cli.tables import score_table, summary_table


def evaluation(**own):
    scores = {"bleu/mine": 1, "self_bleu": 2, **own}
    return Evaluation(1, 4, scores, dict.fromkeys(scores, ""), [])


def trial(seed, before, after, sample="a b"):
    stages = {"before": evaluation(**before), "after": evaluation(**after)}
    samples = {stage: [sample] for stage in stages}
    return Result(None, stages, samples, [{"mlm_loss": 1}], {}, {}, seed=seed)


def printed(table):
    console = Console(width=200, color_system=None)
    with console.capture() as capture:
        console.print(table)
    return capture.get()


def test_a_score_that_a_stage_lacks_is_blank():
    arm = Arm("run", [trial(1, {"early": 3}, {"late": 4})], [], {})
    assert as_markdown(summary.score_tables([arm])[-1]).splitlines()[2:] == [
        "| late | run |  | 4.00 |",
        "| early | run | 3.00 |  |",
    ]
    early, late = printed(score_table(arm.trials[0].stages)).splitlines()[-2:]
    assert (early.split(), late.split()) == (["early", "3.00"], ["late", "4.00"])
    assert early.index("3.00") < late.index("4.00")


def test_a_score_that_a_seed_lacks_is_blank_and_the_seed_is_named():
    arm = Arm("study", [trial(1, {"x": 1}, {}), trial(2, {"x": 3}, {"x": 5})], [], {})
    assert summary.score_tables([arm])[-1].texts() == [["x", "study", "2.00 ± 1.41"]]
    assert "study (seed 1), after: the metric gave no x" in page([arm])


@pytest.mark.parametrize(
    ("changes", "numbered"),
    [
        ({}, True),
        ({"backend": "jax"}, True),
        ({"model": "x"}, False),
        ({"sampling.count": 9}, False),
    ],
)
def test_the_thesiss_table_numbers_need_its_settings(changes, numbered):
    thesis = Arm("thesis", [trial(1, {}, {})], [], {}, preset="thesis")
    html = page([thesis, replace(thesis, changes=changes)])
    assert "<h2>BLEU and Self-BLEU" in html
    assert re.findall(r"Table (4\.\d)", html) == (["4.1", "4.2"] if numbered else [])


def test_no_escape_code_reaches_a_table_or_the_page():
    code = "\x1b]0;title\x07\x9b2J"
    arm = Arm(code, [trial(1, {}, {f"bleu/{code}": 1}, sample=code)], [], {"model": code})
    tables = [summary.sample_table([arm]), summary.score_tables([arm])[0]]
    outputs = [show(table) for table in tables for show in FORMATS.values()]
    outputs += [printed(summary_table(table)) for table in tables]
    outputs += [printed(score_table({code: arm.trials[0].stages["after"]})), html := page([arm])]
    for svg in re.findall(r"base64,([^\"]+)", html):
        outputs.append("".join(ElementTree.fromstring(base64.b64decode(svg)).itertext()))
    for output in outputs:
        assert "u001b" in output
        assert not re.search("[\x1b\x07\x9b]", output)
