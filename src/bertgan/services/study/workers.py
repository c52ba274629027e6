"""The worker pools of a study. Each checks the settings first, so that a typo fails only once."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from queue import SimpleQueue
from typing import Any

from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.errors import BertganError
from bertgan.ports.store import Progress
from bertgan.services.study.gpus import least_busy
from bertgan.services.study.jobs import ChildProcesses, Job

Submit = Callable[[Job], Future[int]]


@contextmanager
def local(check: Job, progress: Progress) -> Iterator[Submit]:
    """Yield a submit function that runs one trial per GPU, or else one trial at a time."""
    children = ChildProcesses()
    gpus = children.run(check)
    spread = gpus > 1 and _any_gpu(check)
    devices = list(range(gpus)) if spread else [None]
    free: SimpleQueue[int | None] = SimpleQueue()
    for device in devices:
        free.put(device)

    def work(job: Job) -> int:
        def report(task: str, done: int, total: int) -> None:
            progress(f"seed {job.settings['seed']}, {task}", done, total)

        gpu = free.get()
        try:
            return children.run(job, report, gpu)
        finally:
            free.put(gpu)

    with ThreadPoolExecutor(len(devices)) as threads:
        try:
            yield lambda job: threads.submit(work, job)
        finally:
            children.stop()


@contextmanager
def cluster(check: Job, scheduler: Any, folder: StudyFolder) -> Iterator[Submit]:
    """Yield a submit function that runs one trial per Dask worker thread.

    If a worker is lost, Dask hands its trial to another.
    """
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise BertganError(
            'A scheduler needs Dask. In bertgan\'s folder, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BertganError(
            f"No Dask scheduler answers at {scheduler} ({error}). Check the address."
        ) from error
    with client:
        executor = client.get_executor(pure=False)
        executor.submit(_on_worker, check).result()
        yield lambda job: executor.submit(_on_worker, job, folder)


def _on_worker(job: Job, folder: StudyFolder | None = None) -> int:
    if folder and not folder.plan.is_file():
        raise BertganError(f"A worker does not see {folder.path}. Use a folder that all share.")
    with least_busy() if _any_gpu(job) else nullcontext() as gpu:
        return ChildProcesses().run(job, gpu=gpu)


def _any_gpu(job: Job) -> bool:
    """Return whether the settings leave the choice of a GPU to the pool."""
    return job.settings["device"] in ("auto", "cuda")
