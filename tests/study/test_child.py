"""What a trial's process is like when the user's code, and the libraries, are imported."""

import base64
import pickle

import pytest

from bertgan import BertganError
from bertgan.services.study.jobs import ChildProcesses, Job

pytestmark = pytest.mark.slow


def seen_by_child(expression):
    class Report:
        def __reduce__(self):
            return exec, (f"import os; raise ValueError({expression})",)

    own = base64.b64encode(pickle.dumps(([], pickle.dumps(Report())))).decode()
    with pytest.raises(BertganError) as failure:
        ChildProcesses().run(Job({}, own=own))
    return str(failure.value).removeprefix("ValueError: ")


def test_standard_input_is_not_the_pipe_that_a_thread_waits_on():
    assert seen_by_child("os.path.samestat(os.fstat(0), os.stat(os.devnull))") == "True"


def test_jax_takes_memory_as_it_needs_it_unless_the_user_says_otherwise(monkeypatch):
    asked = "__import__('jaxlib.xla_client').xla_client.generate_pjrt_gpu_plugin_options()"
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE")
    assert seen_by_child(f"{asked}['preallocate']") == "False"
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "true")
    assert seen_by_child(f"{asked}['preallocate']") == "True"
