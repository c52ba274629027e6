"""Pack the wheels and the model that an offline GPU machine lacks.

Run it on a machine with a network, where bertgan is installed.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from benchmarks.kit.overlay import KIT, MODEL, ROOT

# Left to the machine: an image for deep learning has these, and the kit has no room for them.
PRESENT = """
accelerate flax hf-xet hypothesis jax jaxlib matplotlib narwhals numpy onnx onnxruntime onnxscript
optax pandas psutil pyarrow pygments pyyaml regex sacrebleu safetensors scikit-learn scipy torch
"""
# The tests that use these skip without them.
OPTIONAL = {"polars"}
MIB = 2**20


def name_of(text):
    """The package that a requirement or a wheel's file names.

    >>> name_of("Tomli_W>=1.0"), name_of("tomli_w-1.2.0-py3-none-any.whl")
    ('tomli-w', 'tomli-w')
    """
    name = text.split("-")[0] if text.endswith(".whl") else re.match(r"[\w.-]+", text)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def requirements(pyproject, present):
    """What bertgan, its JAX backend and its tests need, but for Dask, Polars and ``present``."""
    project = tomllib.loads(pyproject.read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    needed = [*project["dependencies"], *extras["jax"], *extras["test"]]
    left_out = {project["name"], *present, *OPTIONAL}
    return [each for each in needed if name_of(each) not in left_out]


def add_wheels(folder, python, present):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    # pip matches a platform exactly. A wheel of these needs no newer C library than torch's does.
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))]
    options = [f"--platform={platform}_x86_64" for platform in platforms]
    options += [f"--python-version={python}", "--implementation=cp", "--only-binary=:all:"]
    options += ["--constraint", ROOT / "constraints.txt", "--dest", folder]
    needed = requirements(ROOT / "pyproject.toml", present)
    subprocess.run([*pip, "download", *options, *needed], check=True)
    for wheel in list(folder.iterdir()):
        if name_of(wheel.name) in present:
            wheel.unlink()
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)


def add_model(hub):
    """As Hugging Face's cache would hold it, but with no links, which may not survive a copy."""
    alone = ["--set=baseline.model=none", "--set=scoring.judge=none", f"--set=model={MODEL}"]
    command = [sys.executable, "-m", "bertgan", "download", "tiny", *alone]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    snapshot = Path(dict(line.split("\t") for line in listing.splitlines())[MODEL])
    folder = hub / snapshot.parents[1].name
    shutil.copytree(snapshot, folder / "snapshots" / snapshot.name)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text(snapshot.name)


def checkout():
    """The files that git does not ignore."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [ROOT / name for name in names.split("\0")]


def size(paths):
    return sum(path.stat().st_size for path in paths if path.is_file()) / MIB


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.kit.pack", description=__doc__)
    add = parser.add_argument
    add("--python", default="3.12", help="The machine's version of Python. Default: 3.12.")
    add("--limit", type=float, default=64, help="MiB for the kit and the checkout. Default: 64.")
    add("--has", nargs="+", default=[], metavar="PACKAGE", help="Leave these out too.")
    add("--lacks", nargs="+", default=[], metavar="PACKAGE", help="Pack these after all.")
    options = parser.parse_args()
    present = {*PRESENT.split(), *map(name_of, options.has)} - {*map(name_of, options.lacks)}
    with tempfile.TemporaryDirectory() as scratch:
        kit = Path(scratch)
        try:
            add_wheels(kit / "wheels", options.python, present)
            add_model(kit / "hub")
        except subprocess.CalledProcessError:
            parser.exit(2, "The kit was not packed, for the reason above.\n")
        (kit / "python.txt").write_text(options.python)
        own, total = size(kit.rglob("*")), size([*kit.rglob("*"), *checkout()])
        if total > options.limit:
            largest = sorted(kit.glob("wheels/*"), key=lambda wheel: -size([wheel]))[:5]
            parser.exit(
                2,
                f"The kit and the checkout take {total:.1f} MiB, over the limit of "
                f"{options.limit:g}. Raise --limit, or leave packages out with --has. The "
                f"largest are {', '.join(name_of(wheel.name) for wheel in largest)}.\n",
            )
        for folder in KIT / "wheels", KIT / "hub":
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(kit, KIT, dirs_exist_ok=True)
        KIT.chmod(0o755)  # copytree gave it the temporary folder's private mode
    print(f"{KIT} takes {own:.1f} MiB, and {total:.1f} MiB with the checkout.")


if __name__ == "__main__":
    main()
