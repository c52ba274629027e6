"""Unpacks the kit in front of the machine's own packages, which stay as they are."""

import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[2]
KIT = ROOT / "kit"
MODEL = "google/bert_uncased_L-2_H-128_A-2"
_PACK = "On a machine with a network, run: python -m benchmarks.kit.pack"


class KitError(Exception):
    """A mistake that the user can put right."""


def fingerprint(root):
    """A checksum of all that is run. Refuses a kit that does not suit this Python or checkout."""
    wheels = sorted(root.glob("kit/wheels/*.whl"))
    own = [wheel for wheel in wheels if wheel.name.startswith("bertgan-")]
    if not (own and (root / "kit/python.txt").exists()):
        raise KitError(f"There is no kit in {root / 'kit'}. {_PACK}")
    packed, python = (root / "kit/python.txt").read_text(), "{}.{}".format(*sys.version_info)
    if packed != python:
        raise KitError(f"The kit is for Python {packed}, not {python}. {_PACK} --python {python}")
    with ZipFile(own[0]) as wheel:
        code = {name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name}
    source = _files(root / "src", "bertgan/**/*")
    if any(source.get(name) != code.get(name) for name in {*code, *_files(root / "src")}):
        raise KitError(f"The source has changed since the kit was packed. {_PACK}")
    inputs = [wheel.name for wheel in wheels], code, _files(root / "tests")
    return _checksum(inputs, _files(root / "benchmarks"))


def install(root, scratch):
    """The environment variables under which bertgan runs from the kit, caching in ``scratch``."""
    site = scratch / "site"
    if not site.exists():
        partial = scratch / "partial"
        for path in root.glob("kit/wheels/*.whl"):
            with ZipFile(path) as wheel:
                wheel.extractall(partial)
        shutil.copytree(root / "kit/hub", scratch / "hub", dirs_exist_ok=True)
        partial.rename(site)
    caches = "HF_HOME", "XDG_CACHE_HOME", "MPLCONFIGDIR", "CUDA_CACHE_PATH", "TRITON_HOME"
    return (
        os.environ
        | {name: str(scratch / "caches" / name.lower()) for name in caches}
        | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])),
            "PYTHONPYCACHEPREFIX": str(scratch.parent / f"python-{platform.python_version()}"),
            "PYTHONUNBUFFERED": "1",
            # The machine's plugins may not suit the kit's pytest.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PLUGINS": "pytest_benchmark.plugin",
            "HF_HUB_CACHE": str(scratch / "hub"),
            "HF_HUB_OFFLINE": "1",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # so that commands can share the GPU
        }
    )


def _files(folder, pattern="**/*.py"):
    paths = sorted(path for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _checksum(*objects):
    return hashlib.sha256(repr(objects).encode()).hexdigest()[:12]
