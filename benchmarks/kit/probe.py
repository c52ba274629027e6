"""Writes what the machine has, as JSON, to the file named. It runs with the kit installed."""

import json
import platform
import sys
from importlib import metadata
from pathlib import Path


def unmet(package):
    """The requirements of an installed package that the machine does not satisfy."""
    from packaging.requirements import Requirement

    for needed in map(Requirement, metadata.requires(package) or ()):
        if needed.marker and not needed.marker.evaluate({"extra": "jax"}):
            continue
        try:
            found = metadata.version(needed.name)
        except metadata.PackageNotFoundError:
            found = None
        if not (found and needed.specifier.contains(found, prereleases=True)):
            yield f"{package} needs {needed.name}{needed.specifier}, and has {found or 'none'}"


def facts():
    import jax
    import torch

    packages = "bertgan", "torch", "transformers", "jax", "flax", "optax", "numpy"
    return {
        "versions": {"python": platform.python_version()}
        | {name: metadata.version(name) for name in packages},
        "gpus": {
            "PyTorch": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
            "JAX": jax.devices()[0].device_kind if jax.default_backend() == "gpu" else None,
        },
        "unmet": [*unmet("bertgan"), *unmet("transformers"), *unmet("huggingface_hub")],
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(facts()), "utf-8")
