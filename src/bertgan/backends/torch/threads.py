"""A share of the samples for each CPU thread, and a lock for what threads cannot share.

Left to itself, PyTorch splits every operator between its threads, which then wait for the slowest
hundreds of times a step. Samples are independent, so threads that each take their own never wait.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event, RLock

import torch

#: Held by whatever uses state that the whole process shares: PyTorch's random generators, which
#: dropout, loading and compiling all set, and the functions that transformers swaps while it loads.
PROCESS_STATE = RLock()

# With fewer samples than this, a thread spends its time reading weights and not multiplying.
_FEWEST = 8


def shares(samples: int, device: torch.device, fewest: int = _FEWEST) -> list[slice]:
    """The samples of each thread. A GPU has one share, and so do too few samples to go round."""
    threads = torch.get_num_threads() if device.type == "cpu" else 1
    count = threads if samples >= fewest * threads else 1
    return [slice(*ends) for ends in pairwise(samples * n // count for n in range(count + 1))]


def side_by_side(jobs: Sequence[Iterator[None]]) -> None:
    """Run each job to its end. If the caller is interrupted, they stop at their next yield."""
    stopped, threads = Event(), torch.get_num_threads()

    def work(job: Iterator[None]) -> None:
        for _ in job:
            if stopped.is_set():
                return

    if len(jobs) == 1:
        return work(jobs[0])
    pool = ThreadPoolExecutor(len(jobs), initializer=_work_alone)
    try:
        list(pool.map(work, jobs))
    finally:
        stopped.set()
        pool.shutdown()
        torch.set_num_threads(threads)


def _work_alone() -> None:
    # A thread's first use of PyTorch resets its thread count, so that has to come first.
    torch.get_num_threads()
    torch.set_num_threads(1)
