"""Nothing that a model was trained on is held out, and a test set is never trained on."""

import random

import pytest

from bertgan import Experiment
from bertgan.domain.text.holdout import fingerprint
from tests import toys

TEXTS = list(dict.fromkeys(toys.sentences(80)))


def run(model, rows, folder, **data):
    settings = {"training.epochs": 1, "scoring.judge": "none", "sampling.count": 20}
    experiment = Experiment(model=model, data={"texts": rows, **data}, **settings)
    return experiment.run(folder, progress=False)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("moved", [False, True])
def test_a_second_run_holds_out_only_what_the_first_did(paired, moved, toy_bert, tmp_path):
    rows = [(text, text[:3]) for text in TEXTS] if paired else TEXTS
    first, model = run(toy_bert, rows, tmp_path / "first"), tmp_path / "first/generator"
    # A model that has left its run has no list of its texts, and relies on the same rows.
    model, count = (model.rename(tmp_path / "model"), len(rows)) if moved else (model, 50)
    second = run(model, random.Random(0).sample(rows, count), tmp_path / "second")
    trained_on = [set((r.folder / ".trained-on").read_text().split()) for r in (first, second)]
    held = list(second.prompts) or second.samples["real"]
    assert held
    assert not set(map(fingerprint, held)) & set.union(*trained_on)


def test_long_questions_with_several_answers_are_not_labels(toy_bert, tmp_path):
    questions = [f"{text} a b c?" for text in TEXTS if len(text) == 5][:10]
    rows = [(question, answer) for question in questions for answer in "abcde"]
    result = run(toy_bert, rows, tmp_path, test=[(each, "f") for each in questions[:3]])
    assert (result.sentences["read"], result.sentences["kept"]) == (50, 35)


def test_a_model_that_loses_to_copying_its_prompt_says_so(toy_bert, tmp_path):
    rows = [(text, text) for text in TEXTS if len(text) > 5]
    result = run(toy_bert, rows, tmp_path)
    assert result.stages["copy"].scores["sacrebleu/texts"] == pytest.approx(100)
    assert result.verdict.endswith("does not beat copying the prompt, which scores 100.0.")
    assert result.verdict in (tmp_path / "report.html").read_text("utf-8")
