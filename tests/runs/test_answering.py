"""Training on prompts and answers, and answering with the result."""

import csv
import json
import random
import re
from pathlib import Path

import pytest

import bertgan as package
from bertgan import BertganError, Experiment, Study
from tests import toys
from tests.runs.stopping import outcome, stop

pytestmark = pytest.mark.slow
REPLIES = Path(__file__).parents[2] / "examples/replies.csv"


@pytest.fixture(scope="module")
def shop(bert_tiny, tmp_path_factory):
    data = {"corpora": [str(REPLIES)], "prompt_column": "question"}
    experiment = Experiment(
        model=str(bert_tiny),
        data=data,
        training={"epochs": 14},
        critic={"samples": 50, "epochs": 5},
    )
    return experiment.run(tmp_path_factory.mktemp("shop"), progress=False)


@pytest.fixture(scope="module")
def model(shop):
    return package.load(shop.folder / "generator")


def test_words_that_training_never_saw_are_copied_as_they_are_spelt(model):
    names = ["Reykjavík", "Kuala Lumpur", "Łódź", "Ouagadougou", "Baden-Baden", "Bora Bora", "北京"]
    found = model.answer([f"Do you deliver to {name}?" for name in names])
    for name, [answer] in zip(names, found, strict=True):
        assert answer.count(f" to {name} ") == 1
        assert answer.count(name[-4:]) == name.count(name[-4:])


def test_ids_with_repeated_digits_are_copied_exactly(model):
    rng = random.Random(0)
    ids = ["K771", "T7871"]
    ids += [rng.choice("AKT") + "".join(rng.choices("0077123", k=5)) for _ in range(198)]
    found = model.answer([f"Please cancel order {each}." for each in ids])
    copies = [re.findall(r"\w*\d\w*", answer) for [answer] in found]
    assert copies[:2] == [["K771"], ["T7871"]]
    assert sum(copy == [each] for copy, each in zip(copies, ids, strict=True)) >= 198


def test_transformers_keeps_a_model_able_to_answer_and_does_not_fill_masks_with_it(
    shop, model, tmp_path
):
    from transformers import AutoModelForMaskedLM, AutoTokenizer, pipeline
    from transformers.pipelines import PipelineException

    folder, prompt = shop.folder / "generator", "Do you deliver to Łódź?"
    stock = AutoModelForMaskedLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    stock.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)
    for copy in package.load(tmp_path), package.load(stock, tokenizer=tokenizer):
        assert copy.answer(prompt) == model.answer(prompt)
    with pytest.raises(PipelineException, match="does not define a `mask_token`"):
        pipeline("fill-mask", str(folder), device="cpu")("The capital of France is [MASK].")


def test_a_run_reports_held_out_prompts_with_their_answers_and_references(shop, model):
    pairs = dict(csv.reader(REPLIES.read_text("utf-8").splitlines()))
    assert shop.prompts == {prompt: [pairs[prompt]] for prompt in shop.prompts}
    assert [[answer] for answer in shop.samples["after"]] == model.answer(list(shop.prompts))
    assert shop.stages["after"].scores["sacrebleu/replies"] > 60
    # The generator's answers are nearly always real ones, so no classifier can tell them apart.
    assert shop.critic[-1]["validation"]["auc"] == pytest.approx(0.5, abs=0.15)
    chosen = model.answer(list(shop.prompts), discriminator=shop.folder)
    assert [[answer] for answer in shop.samples["selected"]] == chosen
    page, prompt = (shop.folder / "report.html").read_text("utf-8"), next(iter(shop.prompts))
    assert all(text in page for text in (prompt, pairs[prompt], shop.samples["after"][0]))


def test_the_discriminator_prefers_the_answer_that_fits_the_prompt(shop, model):
    towns = ["Leeds", "Oslo", "Lima", "York"]
    prompts = [f"Can you send the kettle to {town}?" for town in towns]
    right = [f"Of course. Your kettle will now go to {town}." for town in towns]
    judge = model._loaded.answer_judge(shop.folder)
    assert (judge(prompts, right) > judge(prompts, ["Of course. Your kettle will."] * 4)).all()


def test_several_answers_differ_and_drawn_ones_follow_the_seed_and_not_the_batch(model):
    prompts = ["Where is my tent?", "Can I return the vase?", "Where is my tent?"]
    assert [len(set(each)) for each in model.answer(prompts, 4)] == [4, 4, 4]
    drawn = model.answer(prompts, 3, temperature=2, seed=1)
    assert drawn == model.answer(prompts, 3, temperature=2, seed=1, batch_size=1)
    assert drawn[1:2] == model.answer(prompts[1], 3, temperature=2, seed=1)
    assert drawn[0] != drawn[2] != model.answer(prompts, 3, temperature=2, seed=2)[2]


def test_a_guide_and_excluded_words_change_the_answer(model):
    prompt = "Do you deliver to Leeds?"
    for word in "costs", "We deliver":
        [[found]] = model.answer(prompt, guide=lambda texts, w=word: [20 * (w in t) for t in texts])
        assert word in found
    [found] = model.answer(prompt, 5, exclude=["we deliver", "Leeds"])
    assert len(found) == 5
    assert not any("we deliver " in each.lower() or "leeds" in each.lower() for each in found)


def test_an_answer_that_hits_the_limit_is_marked(model, caplog):
    [[found]] = model.answer("Where is my tent?", max_length=4, candidates=1)
    assert found in ("Your tent is [...]", "We have sent [...]")
    assert "reached the length limit" in caplog.text


def test_the_command_prints_answers_in_order_or_writes_them_beside_their_prompts(
    bertgan, shop, model, tmp_path
):
    prompts = ["Where is  my tent?", "=SUM(A1) Can I return the vase?"]
    (file := tmp_path / "in.csv").write_text(f"id,Asked\n1,{prompts[0]}\n\n2,{prompts[1]}\n")
    command = "answer", "--model", shop.folder / "generator", "--file", file, "--column", "asked"
    expected = [answer for each in model.answer(prompts, 2) for answer in each]
    assert bertgan(*command, "-n", 2).out.splitlines() == expected
    assert bertgan(*command, "--out", tmp_path / "out.csv").out == ""
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as out:
        copied = "'" * expected[2].startswith("=") + expected[2]  # the model may copy the formula
        rows = [["1", prompts[0], expected[0]], ["2", f"'{prompts[1]}", copied]]
        assert list(csv.reader(out)) == [["id", "Asked", "answer"], *rows]
    bertgan(*command, "--out", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_bytes())[1]["Asked"] == prompts[1]
    before = file.read_bytes()
    assert (bertgan(*command, "--out", file).status, file.read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["answer", "word " * 600], "600 tokens, and the model can answer at most 508"),
        (["answer", " "], "empty prompt"),
        (["answer", "Why?", "--include", "tent"], "--include does not work"),
        (["answer", "Why?", "--out", "answers.txt"], "must be a table"),
        (["answer", "Why?", "--top-k", "5"], "Give a temperature too"),
        (["generate"], "Use bertgan answer"),
        (["fill", "A [MASK]."], "Use bertgan answer"),
        (["run", "finetune", "--out", "never"], "Use bertgan answer"),
    ],
)
def test_a_mistake_is_refused(bertgan, shop, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = bertgan(*arguments, "--model", shop.folder / "generator")
    assert (done.status, done.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.err


def test_models_of_the_other_kind_are_refused(shop, model, bert_tiny, toy_classifier):
    with pytest.raises(BertganError, match="not trained to answer"):
        package.answer("Why?", model=bert_tiny)
    with pytest.raises(BertganError, match="not a discriminator of answers"):
        model.answer("Why?", discriminator=toy_classifier)
    with pytest.raises(BertganError, match="only answer can use it"):
        package.generate(model=bert_tiny, discriminator=shop.folder)


def table(path, pairs):
    path.write_text("q,a\n" + "".join(f"{prompt},{answer}\n" for prompt, answer in pairs))
    return str(path)


@pytest.fixture
def settings(toy_bert, tmp_path):
    texts = list(dict.fromkeys(toys.sentences(40)))
    pairs = [(text, answer) for text in texts for answer in (text[::-1], text[:3])]
    return {
        "model": str(toy_bert),
        "data": {"corpora": [table(tmp_path / "toy.csv", pairs)], "prompt_column": "q"},
        "training": {"epochs": 2, "patience": 0},
        "critic": {"samples": 10, "epochs": 2, "candidates": 3},
    }


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_a_stopped_run_ends_as_a_whole_one_does(settings, backend, tmp_path):
    experiment = Experiment(**settings, backend=backend)
    whole = experiment.run(tmp_path / "whole", progress=False)
    for task in "training", "critic", "selected":
        stop(experiment, tmp_path / "stopped", task, 0.6)
    result = experiment.run(tmp_path / "stopped", progress=False)
    assert (outcome(result), result.critic) == (outcome(whole), whole.critic)


def test_going_on_holds_out_the_same_prompts_and_begins_where_the_run_ended(settings, tmp_path):
    first = Experiment(**settings).run(tmp_path / "first", progress=False)
    going_on = Experiment(training={"start_from": first.folder})
    second = going_on.run(tmp_path / "second", progress=False)
    assert (second.prompts, list(second.stages)) == (first.prompts, list(first.stages))
    was, now = first.training[-1]["validation"], second.training[0]["validation_before"]
    assert now["perplexity"] == pytest.approx(was["perplexity"], rel=1e-4)


def test_whole_prompts_are_held_out_and_test_prompts_are_never_trained_on(settings, tmp_path):
    asked = toys.sentences(3)
    settings["data"]["test"] = table(tmp_path / "real.csv", [(each.upper(), "a") for each in asked])
    result = Experiment(**settings | {"critic": {}}).run(tmp_path / "run", progress=False)
    counts = result.sentences
    assert list(result.prompts) == [each.upper() for each in asked]
    assert counts["read"] - counts["kept"] == 6
    assert counts["held_out"] == 2 * (counts["kept"] // 2 // 7)


def test_every_label_is_trained_on(settings, tmp_path):
    pairs = [("a", f"b {each}") for each in toys.sentences(30)] + [("c", "d d")] * 2
    pairs += [("c", f"d {each}") for each in toys.sentences(30)]
    settings["data"]["corpora"] = [table(tmp_path / "labels.csv", pairs)]
    settings |= {"critic": {}, "training": {"epochs": 15, "patience": 0, "generator.rate": 0.02}}
    result = Experiment(**settings).run(tmp_path / "run", progress=False)
    found = package.answer(["a", "c"], model=result.folder / "generator")
    assert [answer[0] for [answer] in found] == ["b", "d"]


def test_a_pair_that_is_too_long_is_refused_and_not_cut(settings, tmp_path):
    with Path(settings["data"]["corpora"][0]).open("a") as file:
        file.write("a b c d e f g a b c d e f g a,b\n")
    with pytest.raises(BertganError, match=r"toy.csv, line \d+, (takes|has) \d+ tokens"):
        Experiment(**settings).run(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_study_pools_the_scores_of_answers(settings, tmp_path):
    Study(Experiment(**settings), [1, 2]).run(tmp_path / "study", progress=False)
    with (tmp_path / "study/tables/answers.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["score"] for row in rows] == ["sacrebleu/toy", "chrf/toy", "coverage/toy"]
    assert float(rows[1]["selected_sd"]) >= 0
    assert (tmp_path / "study/tables/samples.csv").read_text().startswith("run,seed,prompt,after")
