"""For tests that start, watch and kill real processes."""

import hashlib
import subprocess
import sys
import time


def start(*arguments, **options):
    """The command, in a process of its own."""
    command = [sys.executable, "-m", "bertgan", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def wait_for(condition, *processes):
    """Poll until the condition is true, and return it. The deadline only keeps a hang finite."""
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        for process in processes:
            assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    return found


def checksums(folder):
    """Of each file of a run that does not hold times or the folder's name."""
    others = "manifest.json", "report.html", ".bertgan-outputs.json", ".lock"
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file() and path.name not in others
    }
