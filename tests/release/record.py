"""Records what the imported bertgan does. Run it only against the release: see README.md."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

import bertgan
from tests.release import cases, interface, make_inputs, observe, stored
from tests.release.pins import HERE, INPUTS, plain


class Stopped(BaseException):
    pass


def write(name, content):
    (HERE / "expected").mkdir(exist_ok=True)
    text = json.dumps(plain(content), ensure_ascii=False, indent=1)
    (HERE / f"expected/{name}.json").write_text(text + "\n", "utf-8")


def stop(experiment, folder, task, share):
    def progress(now, done, total):
        if now == task and done >= share * total:
            raise Stopped

    with pytest.raises(Stopped):
        experiment.run(folder, progress=progress)


def record_interface():
    write("names", {name: interface.name(name) for name in bertgan.__all__})
    write("commands", {name: interface.command(name) for name in interface.commands()})
    configs = {name: interface.experiment(name).config for name in ("defaults", *interface.PRESETS)}
    write("settings", {name: interface.dotted(each.model_dump()) for name, each in configs.items()})


def finished(scratch):
    folder = scratch / "finished"
    result = bertgan.Experiment(**cases.TRIAL | cases.EVERY_STAGE).run(folder, progress=False)
    stored.store(folder)
    bertgan.write_report(folder)
    return {
        "result": observe.result(result),
        "report": observe.report(folder),
        "generated": cases.generate(None, model=folder / "generator"),
    }


def stopped(scratch, name, settings):
    """What is expected comes from a run that was never stopped."""
    experiment, folder = bertgan.Experiment(**cases.TRIAL | settings), scratch / name
    # A run takes a snapshot after its first step, so the second stop leaves a later one.
    for share in 0.3, 0.6:
        stop(experiment, folder, "training", share)
    stored.store(folder)
    with np.load(folder / "snapshot.npz") as snapshot:
        step = int(snapshot["step"])
    whole = experiment.run(scratch / f"{name}-whole", progress=False)
    return {"snapshot": step, "result": observe.result(whole)}


def study(scratch):
    """Seed 1 is finished, seed 2 was stopped while it sampled, and seed 3 was never begun."""
    folder, seeds = scratch / "study", [1, 2, 3]
    settings = cases.TRIAL | {"sampling.before": True, "scoring.judge": str(cases.GPT2)}
    for seed in seeds:  # here, which is quicker than in the study's own processes
        bertgan.Experiment(**settings, seed=seed).run(folder / f"seed-{seed}", progress=False)
    whole = bertgan.Study(bertgan.Experiment(**settings), seeds).run(
        folder, keep_models=False, progress=False
    )
    found = {
        "trials": {seed: observe.brief(trial) for seed, trial in whole.trials.items()},
        "study.json": observe.read_json(folder / "study.json"),
        "report": observe.report(folder),
    }
    for seed in 2, 3:
        shutil.rmtree(folder / f"seed-{seed}")
    stop(bertgan.Experiment(**settings, seed=2), folder / "seed-2", "before", 0.75)
    stored.store(folder)
    bertgan.write_report(folder, scratch / "finished", out=scratch / "comparison")
    return found | {"half-done beside finished": observe.report(scratch / "comparison")}


def main():
    if not INPUTS.exists():
        make_inputs.make(INPUTS)
    record_interface()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        for group, named in cases.GROUPS.items():
            found = {
                name: case(Path(tempfile.mkdtemp(dir=scratch))) for name, case in named.items()
            }
            write(group, found)
        shutil.rmtree(stored.FOLDERS, ignore_errors=True)
        folders = {
            "finished": finished(scratch),
            "stopped-torch": stopped(scratch, "stopped-torch", cases.POOL),
            "stopped-jax": stopped(scratch, "stopped-jax", cases.JAX),
            "study": study(scratch),
        }
        write("folders", folders)


if __name__ == "__main__":
    main()
