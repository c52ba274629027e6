"""The GPU kit, on a small project made here, and the table that its results become."""

import json
import os
import subprocess
import sys
import time
from zipfile import ZipFile

import psutil
import pytest

from benchmarks import charts, speed
from benchmarks.kit import overlay, pack, run
from benchmarks.kit.overlay import KitError
from benchmarks.kit.results import Results

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the kit is for Linux")


def test_the_wheels_follow_pyproject(tmp_path):
    (tmp_path / "p.toml").write_text(
        '[project]\nname = "bertgan"\ndependencies = ["torch>=2", "New_Thing>=1,<2"]\n'
        '[project.optional-dependencies]\njax = ["flax"]\ncluster = ["distributed"]\n'
        'test = ["bertgan[cluster,jax]", "nltk"]\n'
    )
    assert pack.requirements(tmp_path / "p.toml", {"torch"}) == ["New_Thing>=1,<2", "flax", "nltk"]


@pytest.fixture
def packed(tmp_path):
    for folder in "src/bertgan", "kit/wheels", "kit/hub", "tests":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "src/bertgan/__init__.py").write_text("print('packed')")
    (tmp_path / "kit/python.txt").write_text("{}.{}".format(*sys.version_info))
    with ZipFile(tmp_path / "kit/wheels/bertgan-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("bertgan/__init__.py", "print('packed')")
        wheel.writestr("bertgan-1.dist-info/METADATA", "")
    return tmp_path


def test_the_kits_packages_come_before_the_machines(packed):
    environment = overlay.install(packed, packed / "build/kit/one")
    found = subprocess.check_output([sys.executable, "-c", "import bertgan"], env=environment)
    assert found == b"packed\n"


def test_the_command_starts_with_the_standard_library_alone():
    command = [sys.executable, "-S", "-m", "benchmarks.kit.run", "--help"]
    assert b"--rehearsal" in subprocess.check_output(command, cwd=overlay.ROOT)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("src/bertgan/__init__.py", "", "source has changed"),
        ("src/bertgan/new.py", "", "source has changed"),
        ("kit/python.txt", "2.7", "for Python 2.7"),
    ],
)
def test_a_kit_for_other_code_or_another_python_is_refused(packed, file, text, message):
    overlay.fingerprint(packed)
    (packed / file).write_text(text)
    with pytest.raises(KitError, match=message):
        overlay.fingerprint(packed)


def test_a_changed_test_counts_as_other_code(packed):
    before = overlay.fingerprint(packed)
    (packed / "tests/test_new.py").write_text("")
    assert overlay.fingerprint(packed) != before


def test_a_run_needs_both_backends_to_see_the_gpu_of_its_earlier_results(tmp_path):
    class Probed:
        out = tmp_path

        def python(self, *arguments):
            return 0

    def prepare(torch, jax):
        machine = {"gpus": {"PyTorch": torch, "JAX": jax}, "unmet": []}
        (tmp_path / "machine.json").write_text(json.dumps(machine))
        run.prepare(Probed(), tmp_path, "code", rehearsal=False)

    with pytest.raises(KitError, match="No GPU is seen by JAX"):
        prepare("H100", None)
    prepare("H100", "H100")
    prepare("H100", "H100")
    with pytest.raises(KitError, match="differ from this run in: gpus"):
        prepare("H200", "H200")


@pytest.fixture
def part(tmp_path, monkeypatch):
    """Runs some tests as a part of the kit, and returns their outcomes and the exit status."""
    monkeypatch.setenv("PYTHONPATH", str(overlay.ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_benchmark.plugin")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would turn benchmarks off
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = gpu")

    def go(source, name="trials", only="", retry=False, rehearsal=False):
        (tmp_path / "test_a.py").write_text("import os, pathlib, pytest\n" + source)
        results = Results(tmp_path)
        results.summary["rehearsal"] = rehearsal
        results.save()
        runner = run.Runner(tmp_path, os.environ, tmp_path, time.monotonic() + 600)
        runner.part(name, [], only, retry)
        results = Results(tmp_path)
        found = {key.split("::")[-1]: test["outcome"] for key, test in results.part(name).items()}
        return found, run.account(results, [name], only)

    return go


@pytest.mark.slow
def test_a_crash_costs_one_test_and_only_failures_are_retried(part, tmp_path):
    source = (
        "def test_once(): open('once', 'x').close()\n"
        "def test_crash(): os.path.exists('mended') or os._exit(9)\n"
        "def test_last(): pytest.skip()\n"
    )
    expected = {"test_once": "passed", "test_crash": "failed", "test_last": "skipped"}
    assert part(source) == (expected, 1)
    (tmp_path / "mended").touch()
    assert part(source) == (expected, 1)
    assert part(source, retry=True) == (expected | {"test_crash": "passed"}, 0)


@pytest.mark.slow
def test_a_run_that_is_stopped_leaves_no_process_and_goes_on(part, tmp_path, monkeypatch):
    source = (
        "import subprocess\n"
        "def test_once(): open('once', 'x').close()\n"
        "def test_long():\n"
        "    if not os.path.exists('pid'):\n"
        "        subprocess.run('echo $$ > p; mv p pid; exec sleep 600', shell=True)\n"
    )
    wait = subprocess.Popen.wait

    def out_of_time(child, timeout=None):
        if timeout is None:
            return wait(child)
        while not (tmp_path / "pid").exists() and child.poll() is None:
            time.sleep(0.05)
        sleepers.append(psutil.Process(int((tmp_path / "pid").read_text())))
        raise subprocess.TimeoutExpired("pytest", timeout)

    sleepers = []
    with monkeypatch.context() as patch, pytest.raises(subprocess.TimeoutExpired):
        patch.setattr(subprocess.Popen, "wait", out_of_time)
        part(source)
    _, alive = psutil.wait_procs(sleepers, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert run.account(Results(tmp_path), ["trials"], "") == 3
    assert part(source) == ({"test_once": "passed", "test_long": "passed"}, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("rehearsal", "device"), [(False, "cuda"), (True, "cpu")])
def test_a_rehearsal_runs_the_cpu_cases_of_the_gpu_tests(part, rehearsal, device):
    source = (
        "@pytest.mark.parametrize('on', ['cpu', pytest.param('cuda', marks=pytest.mark.gpu)])\n"
        "def test_cuda(on): pass\n"
        "def test_other(): pass\n"
    )
    assert part(source, "tests", rehearsal=rehearsal) == ({f"test_cuda[{device}]": "passed"}, 0)


@pytest.mark.slow
def test_a_file_that_does_not_import_is_a_failure(part):
    assert part("import nothing_of_this_name") == ({"test_a.py": "failed"}, 1)


@pytest.mark.slow
def test_the_benchmarks_of_several_commands_make_one_report(part, tmp_path):
    source = (
        "@pytest.mark.parametrize('units', [1, 2])\n"
        "def test_sum(benchmark, units):\n"
        "    benchmark.pedantic(sum, [range(999)])\n"
        "    benchmark.extra_info['units'] = units\n"
    )
    first = {"test_sum[1]": "passed", "test_sum[2]": "waiting"}
    assert part(source, "benchmarks", only=r"\[1") == (first, 0)
    part(source, "benchmarks")
    report = json.loads((tmp_path / "speed.json").read_text())
    found = {name: facts["units"] for name, facts in speed.read(report).items()}
    assert found == {"sum[1]": 1, "sum[2]": 2}
    assert report["machine_info"]["cpu"]["count"] >= 1


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Makes the table from a benchmark for each of these facts, and lists the files written."""
    monkeypatch.setattr(charts, "MEASURED", tmp_path / "measured")
    monkeypatch.setattr(speed, "table", lambda found, machine: ["A heading", "A row"])
    monkeypatch.setattr(speed, "chart", lambda found: None)

    def publish(facts, *options):
        benchmarks = [
            {"name": f"test_{n}", "stats": {"min": 1}, "extra_info": {"units": 1} | each}
            for n, each in enumerate(facts)
        ]
        (tmp_path / "r.json").write_text(json.dumps({"benchmarks": benchmarks, "machine_info": {}}))
        speed.main([str(tmp_path / "r.json"), *options])
        return [path.name for path in tmp_path.glob("measured/*")]

    return publish


@pytest.mark.parametrize(("device", "file"), [("cpu", "speed.md"), ("cuda (T4)", "speed-gpu.md")])
def test_a_gpu_has_a_table_of_its_own(published, device, file):
    assert published([{"device": device}, {}]) == [file]


@pytest.mark.parametrize(
    ("other", "message"), [({"rehearsal": True}, "rehearsal"), ({"device": "cuda"}, "one did not")]
)
def test_a_rehearsal_or_a_mix_of_devices_is_never_published(published, capsys, other, message):
    with pytest.raises(SystemExit, match="2"):
        published([{"device": "cpu"}, other])
    assert message in capsys.readouterr().err
    assert published([{"device": "cpu"}, other], "--print") == []


def test_a_gpus_work_is_set_against_the_peak_of_its_own_precision():
    each = "gibbs", "sweep", "generate_process", "fill_process", "gan_step", "perplexity"
    facts = {"rate": 1, "seconds": 1, "device": "cuda", "precision": "bfloat16"}
    found = {f"{name}[{backend}]": facts for name in each for backend in speed.BACKENDS}
    found |= {"plain_loop": facts, "gpu_peak[bfloat16]": {"rate": 2 * speed.gibbs_flop()}}
    found |= {"gpu_peak[float32]": {"rate": 4 * speed.gan_flop()}}
    comparisons = {name: comparison for name, *_, comparison in speed.rows(found)}
    assert comparisons.keys() == found.keys()
    assert comparisons["gibbs[jax]"].endswith("50% of the peak")
    assert comparisons["gan_step[jax]"] == "25% of the peak"
