"""Splitting samples among CPU threads, and a lock for the state that threads share.

Left to itself, PyTorch splits every operator between its threads, which then wait for the slowest
hundreds of times a step. Samples are independent, so threads that each take their own never wait.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from functools import lru_cache
from itertools import pairwise
from threading import Barrier, Event, Lock, RLock

import torch

#: This lock guards state that the whole process shares: PyTorch's random generators, which dropout,
#: loading and compiling all set, and the functions that transformers swaps while it loads.
PROCESS_STATE = RLock()
_STARTING = Lock()

# A thread with fewer samples than this spends its time reading weights and not multiplying.
_FEWEST = 8


def shares(samples: int, device: torch.device, fewest: int = _FEWEST) -> list[slice]:
    """Return each thread's slice of the samples. A GPU, or too few samples, gets one slice."""
    threads = torch.get_num_threads() if device.type == "cpu" else 1
    count = threads if samples >= fewest * threads else 1
    return [slice(*ends) for ends in pairwise(samples * n // count for n in range(count + 1))]


def side_by_side(jobs: Sequence[Iterator[None]]) -> None:
    """Run the jobs in parallel. If the caller is interrupted, they stop at their next yield."""
    stopped = Event()

    def work(job: Iterator[None]) -> None:
        for _ in job:
            if stopped.is_set():
                return

    if len(jobs) == 1:
        return work(jobs[0])
    with _STARTING:
        pool = _workers(os.getpid(), len(jobs))
    futures = [pool.submit(work, job) for job in jobs]
    try:
        for future in as_completed(futures):
            future.result()
    finally:
        stopped.set()
        wait(futures)


@lru_cache(maxsize=1)
def _workers(process: int, count: int) -> ThreadPoolExecutor:
    """Start ``count`` threads that each run PyTorch on one core. A forked process needs its own.

    ``torch.set_num_threads`` also sets the count that the process's new threads begin with. So the
    workers are kept for later calls, and that default is put back as soon as they have started.
    """
    pool, started = ThreadPoolExecutor(count, "bertgan"), Barrier(count)

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first use of PyTorch resets its count
        started.wait()
        torch.set_num_threads(1)

    # A new thread reads and restores the default, since the caller's own count may differ from it.
    with ThreadPoolExecutor(1) as other:
        default = other.submit(torch.get_num_threads).result()
        list(pool.map(use_one_core, range(count)))
        other.submit(torch.set_num_threads, default).result()
    return pool
