"""Running jobs in child processes, so that a crash or a lack of memory costs only one trial.

The job goes to the child as a line of JSON, and its messages come back in the same way.
"""

import base64
import json
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass, field
from typing import Any

import cloudpickle

from bertgan.adapters.progress import silent
from bertgan.config import configure
from bertgan.errors import ON_COMMAND_LINE, BertganError
from bertgan.ports.store import Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial.setup import Setup


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]
    #: Where to run the trial. ``None`` only checks that it can be run.
    out: str | None = None
    keep_models: bool = True
    #: The user's own code, serialised by :func:`serialize_code`.
    own: str = ""
    on_command_line: bool = field(default_factory=ON_COMMAND_LINE.get)

    def setup(self) -> Setup:
        path, objects = pickle.loads(base64.b64decode(self.own))
        sys.path += [folder for folder in path if folder not in sys.path]
        return Setup(configure(self.settings), pickle.loads(objects))


def serialize_code(own: OwnCode) -> str:
    """Serialise the user's code as text, even if a script or a notebook defined it."""
    try:
        objects = cloudpickle.dumps(own)
    except (TypeError, pickle.PicklingError) as error:
        raise BertganError(
            f"Your own code cannot be sent to a trial's process ({error}). Let it open its "
            "files and connections when it is called."
        ) from error
    return base64.b64encode(pickle.dumps((sys.path, objects))).decode()


class ChildProcesses:
    """Runs each job in a child process. Any thread may call it, until it is stopped."""

    def __init__(self) -> None:
        self._started: list[subprocess.Popen[str]] = []
        self._stopped = False
        self._lock = threading.Lock()

    def run(self, job: Job, progress: Progress = silent, gpu: int | None = None) -> int:
        """Run the job, on one GPU if given, and return how many GPUs the child saw."""
        with self._lock:
            if self._stopped:
                raise BertganError("The study was stopped.")
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "bertgan.services.study.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=_environment(gpu),
            )
            self._started.append(child)
        with child:
            assert child.stdin and child.stdout
            print(json.dumps(asdict(job)), file=child.stdin, flush=True)
            for line in child.stdout:
                match json.loads(line):
                    case ["progress", task, done, total]:
                        progress(task, done, total)
                    case ["failed", reason]:
                        raise BertganError(reason)
                    case ["done", gpus]:
                        return int(gpus)
        if child.returncode < 0:
            raise BertganError(
                f"Its process was killed by signal {-child.returncode}, perhaps for lack of memory."
            )
        raise BertganError(f"Its process ended with status {child.returncode}.")

    def stop(self) -> None:
        """Kill the child processes. Their trials can be resumed later."""
        with self._lock:
            self._stopped = True
            for child in self._started:
                child.kill()


def _environment(gpu: int | None) -> dict[str, str]:
    # JAX would take three quarters of a GPU at its start, and leave no room for a second trial.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
    if gpu is not None:
        # A cluster's scheduler may already have narrowed the GPUs that this process sees.
        allowed = environment.get("CUDA_VISIBLE_DEVICES")
        environment["CUDA_VISIBLE_DEVICES"] = allowed.split(",")[gpu] if allowed else str(gpu)
    return environment
