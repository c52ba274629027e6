"""Time the thesis's work, then run trials, the GPU tests and the other benchmarks, with no network.

The same command goes on from where it stopped. It exits with 0 if all that was asked for passed,
1 if something failed, 2 for a mistake, and 3 if it ran out of time.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks.kit import overlay
from benchmarks.kit.overlay import ROOT, KitError
from benchmarks.kit.results import Results

# Each part's arguments to pytest. The tests of studies need Dask, and none of them a GPU.
_THESIS = "test_gibbs or TestGanStep or TestTrial or TestMaskedLmStep or TestPairs"
PARTS = {
    "thesis": ["benchmarks", "--benchmark-only", "-k", _THESIS],
    "trials": ["benchmarks/kit/trials.py"],
    "tests": ["tests", "--ignore=tests/study"],
    "benchmarks": ["benchmarks", "--benchmark-only", "-k", f"not ({_THESIS})"],
}
# Stands for a test's name when pytest fails outside any test.
_PYTEST = "pytest"


class Runner:
    """Runs Python with the kit installed, until a deadline."""

    def __init__(self, root, environment, out, deadline):
        self.root, self.environment, self.out, self.deadline = root, environment, out, deadline

    def python(self, *arguments):
        """The exit status. Raises ``TimeoutExpired``, and leaves no process behind."""
        with Results(self.out).log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = [sys.executable, *arguments]
            child = subprocess.Popen(
                command, cwd=self.root, env=self.environment, process_group=0, **streams
            )
            try:
                return child.wait(self.deadline - time.monotonic())
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()

    def part(self, name, arguments, only, retry=False):
        """Run what is left of a part. A test that kills pytest fails, and the others go on."""
        results = Results(self.out)
        results.part(name).pop(_PYTEST, None)
        forgotten = results.having(name, "failed") if retry else []
        for test in forgotten:
            # A file that did not import is no test, and is recorded again if it fails again.
            del results.part(name)[test]
            if "::" in test:
                results.part(name)[test] = {"outcome": "waiting", "starts": 0}
        while forgotten or not results.part(name) or results.left(name, only):
            for test in results.having(name, "running"):
                results.part(name)[test]["outcome"] = "waiting"
            results.save()
            status = self.python(
                *("-m", "pytest", "-v", "--tb=short", "-m", "not large", *arguments),
                *("--override-ini=addopts=", "--import-mode=importlib", "-p", "no:cacheprovider"),
                *("-p", "benchmarks.kit.recorder", "--continue-on-collection-errors"),
                *(f"--kit-results={self.out}", f"--kit-part={name}", f"--kit-only={only}"),
            )
            results, forgotten = Results(self.out), []
            crashed = results.having(name, "running")
            if not crashed and (not results.part(name) or results.left(name, only)):
                crashed = [_PYTEST]
            for test in crashed:
                why = f"pytest ended with status {status}. See {results.log.name}."
                results.part(name)[test] = {"outcome": "failed", "why": why}
            results.save()
            if crashed == [_PYTEST]:
                return


def prepare(runner, scratch, code, rehearsal):
    """Check the machine, and that any earlier results are of the same one and the same code."""
    probed, results = scratch / "machine.json", Results(runner.out)
    if runner.python("-m", "benchmarks.kit.probe", probed):
        raise KitError(f"The machine lacks PyTorch, JAX, Flax or optax. See {results.log}.")
    machine = json.loads(probed.read_text("utf-8"))
    if not rehearsal and (blind := [name for name, gpu in machine["gpus"].items() if not gpu]):
        raise KitError(
            f"No GPU is seen by {' or '.join(blind)}. Install a CUDA build, or use --rehearsal "
            "to try the kit on a CPU."
        )
    for problem in machine["unmet"]:
        print(f"Warning: {problem}.", file=sys.stderr)
    facts = {"rehearsal": rehearsal, "code": code} | machine
    if other := [key for key in facts if results.summary.get(key, facts[key]) != facts[key]]:
        raise KitError(
            f"The results in {runner.out} differ from this run in: {', '.join(other)}. Delete "
            "them, or choose another --out."
        )
    results.summary |= facts
    results.save()


def account(results, parts, only):
    """Print how each part stands, and return the exit status."""
    for part in parts:
        counts = Counter(test["outcome"] for test in results.part(part).values())
        counts["waiting"] += counts.pop("running", 0)
        listed = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
        print(f"{part}: {listed or 'not started'}")
        for name in results.having(part, "failed"):
            print(f"  failed: {name}")
        for name in results.having(part, "running"):
            print(f"  cut short: {name}")
    print(f"The results are in {results.folder}.")
    if any(_PYTEST in results.part(part) for part in parts):
        return 1
    if any(not results.part(part) or results.left(part, only) for part in parts):
        print("Not finished. The same command goes on.")
        return 3
    if not any(re.search(only, name) for part in parts for name in results.part(part)):
        raise KitError(f"No test's name matches --only {only}. summary.json lists the names.")
    return int(any(results.having(part, "failed") for part in parts))


def run(options):
    deadline, code = time.monotonic() + options.seconds, overlay.fingerprint(ROOT)
    scratch, out = ROOT / "build/kit" / code, options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    environment = overlay.install(ROOT, scratch)
    if options.rehearsal:
        environment |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    runner = Runner(ROOT, environment, out, deadline)
    try:
        prepare(runner, scratch, code, options.rehearsal)
        for part in options.parts:
            print(f"Running the {part}.", file=sys.stderr)
            if part == "tests":
                mode = [] if options.rehearsal else ["--require-gpu"]
            else:
                mode = ["--rehearsal"] if options.rehearsal else []
            temporary = f"--basetemp={scratch / f'temporary-{out.name}'}"
            runner.part(part, [*PARTS[part], *mode, temporary], options.only, options.retry)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        pass
    Results(out).trim_log()
    return account(Results(out), options.parts, options.only)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.kit.run", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=[*PARTS], help="Default: all, in this order.")
    add("--only", default="", metavar="REGEX", help="Run only the tests whose names match.")
    add("--seconds", type=float, default=570, help="Stop after this long. Default: 570.")
    add("--out", type=Path, default=Path("runs/kit"), metavar="DIR", help="Default: runs/kit.")
    add("--retry", action="store_true", help="Run again what failed in an earlier command.")
    add("--rehearsal", action="store_true", help="Try the kit on a CPU. This measures nothing.")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        re.compile(options.only)
        parser.exit(run(options))
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    except KitError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
