"""The child process that runs one job."""

import json
import os
import signal
import sys
import threading
import traceback
from functools import partial
from pathlib import Path

from bertgan import process
from bertgan.bootstrap import load_backend
from bertgan.errors import ON_COMMAND_LINE, BertganError
from bertgan.services.study.jobs import Job
from bertgan.services.trial.running import check, run_trial


def main() -> None:
    process.claim()
    process.share_cores()
    # Ctrl-C reaches the parent too, which decides what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Standard output is redirected, so that what a library prints cannot corrupt the messages.
    messages = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(*message: object) -> None:
        print(json.dumps(message), file=messages, flush=True)

    job = Job(**json.loads(sys.stdin.readline()))
    ON_COMMAND_LINE.set(job.on_command_line)
    # On Windows, importing SciPy hangs while a thread waits on standard input (numpy#24290).
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_exit_with_parent, args=[parent], daemon=True).start()
    try:
        setup = job.setup()
        if job.out:
            run_trial(setup, Path(job.out), job.keep_models, partial(send, "progress"))
        else:
            check(setup)
        send("done", load_backend(setup.config).gpus)
    except BertganError as error:
        send("failed", str(error))
    except Exception as error:
        traceback.print_exc()
        send("failed", f"{type(error).__name__}: {error}")


def _exit_with_parent(parent: int) -> None:
    """Exit when the parent does, since an orphan would keep its run folder locked."""
    os.read(parent, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
