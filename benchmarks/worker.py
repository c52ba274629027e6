"""The child process that holds one workload. Its state is this module's."""

import os
import resource
import sys
import time

from bertgan import process

_state = {}


def hardware():
    """Whether there is a GPU, and whether the best device multiplies in bfloat16."""
    import torch

    from bertgan.backends.torch.devices import has_bfloat16

    if torch.cuda.is_available():
        return {"gpu": True, "bfloat16": torch.cuda.get_device_capability()[0] >= 8}
    return {"gpu": False, "bfloat16": has_bfloat16()}


def prepare(cache, build, arguments):
    """Build the workload, and run it once. The caches are empty, so that run compiles."""
    os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    os.environ["USE_HUB_KERNELS"] = "NO"  # on a GPU, transformers would download kernels
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # TRL would report that it ran
    process.claim()  # as the command does
    _state["work"], _state["facts"] = build(*arguments)
    start = time.perf_counter()
    run()
    _state["facts"]["first_seconds"] = time.perf_counter() - start


def run():
    """Do the work, and wait for the device."""
    _state["work"]()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(jax.live_arrays())


def report():
    """The workload's own facts, and the peaks of memory in bytes."""
    unit = 1 if sys.platform == "darwin" else 1024
    memory = {"host_bytes": unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        memory["gpu_bytes"] = torch.cuda.max_memory_allocated()
    if (jax := sys.modules.get("jax")) and (stats := jax.devices()[0].memory_stats()):
        memory["gpu_bytes"] = stats["peak_bytes_in_use"]
    return _state["facts"] | memory
