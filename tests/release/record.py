"""Records what the imported bertgan does. Run it only against a release: see README.md."""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import bertgan
from tests.release import cases, interface, observe, stored
from tests.release.pins import HERE, plain
from tests.runs.stopping import stop

# With no dropout, a stopped run must end on exactly the figures of one that was never stopped.
STOPPED = {
    "stopped-finetune": ("finetune", {"data.max_ids": 9, "training.batches": 3}),
    "stopped-critic": (
        "critic",
        {
            "data.test": str(cases.THEIRS),
            "data.references": 10,
            "training.epochs": 3,
            "training.batch_size": 16,
            "training.patience": 1,
            "critic.samples": 20,
            "sampling.temperatures": [],
            "scoring.bleu_order": 2,
        },
    ),
}


class Stopped(BaseException):
    pass


def write(name, content):
    text = json.dumps(plain(content), ensure_ascii=False, indent=1)
    (HERE / f"expected/{name}.json").write_text(text + "\n", "utf-8")


def stopped(experiment, folder, release):
    """Store a stopped run. What is expected comes from one that was never stopped."""
    # A run takes a snapshot after its first step, so the second stop leaves a later one.
    for share in 0.3, 0.6:

        def progress(task, done, total, share=share):
            if task == "training" and done >= share * total:
                raise Stopped

        with pytest.raises(Stopped):
            experiment.run(folder, progress=progress)
    stored.store(folder, release)
    with np.load(folder / "snapshot.npz") as snapshot:
        step = int(snapshot["step"])
    whole = experiment.run(f"{folder}-whole", progress=False)
    return {"snapshot": step, "result": observe.brief(whole)}


def finished(folder, release):
    changes = {"baseline.model": "none", "sampling.length": 6, "training.batches": 3}
    result = bertgan.Experiment.from_preset("quick", **cases.SMALL | changes).run(folder)
    bertgan.write_report(folder)
    stored.store(folder, release)
    return {"result": observe.result(result), "report": observe.report(folder)}


def answering(scratch, release):
    """Runs on pairs: a finished one, and ones stopped before and after the generator was saved."""
    result = cases.pairs().run(folder := scratch / "answering", progress=False)
    stored.store(folder, release)
    for task in "training", "critic":
        stored.store(stop(cases.pairs(), scratch / f"answering-{task}", task, 0.5), release)
    found = observe.result(result) | {"prompts": result.prompts}
    return {"result": found, "answers": cases.answers(folder)}


def programs(checkout):
    """The examples of the release's manual, under each page's name."""
    for page in stored.manual(checkout):
        if blocks := stored.examples(page.read_text("utf-8")):
            yield page.stem, "".join(f"```{language}\n{code}```\n" for language, code in blocks)


def main(release):
    write("names", {name: interface.name(name) for name in bertgan.__all__})
    write("commands", {name: interface.command(name) for name in interface.commands()})
    thesis = bertgan.Experiment.from_preset("thesis").config.model_dump()
    write("thesis-settings", interface.dotted(thesis))
    for page, text in programs(Path(bertgan.__file__).parents[2]):
        if re.fullmatch(stored.PAGES, page):
            (HERE / f"programs/{page}.md").write_text(text, "utf-8")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        results = {
            backend: observe.result(cases.thesis(backend).run(scratch / backend))
            for backend in ("torch", "jax")
        }
        write("thesis", results | {"scores": cases.thesis_scores()})
        experiments = {"stopped-thesis": cases.thesis("torch")} | {
            name: bertgan.Experiment.from_preset(
                preset, **cases.SMALL | changes | {"training.dropout": False}
            )
            for name, (preset, changes) in STOPPED.items()
        }
        found = {name: stopped(each, scratch / name, release) for name, each in experiments.items()}
        found["finished"] = finished(scratch / "finished", release)
        write(release, found | {"answering": answering(scratch, release)})


if __name__ == "__main__":
    main(sys.argv[1])
