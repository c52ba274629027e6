"""The thesis's perplexity model. It runs in a subprocess, since fairseq fails on Python 3.11."""

import hashlib
import json
import os
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.domain.evaluation import perplexity_scores
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.ports.metric import Scores
from bertgan.ports.store import Progress

PREFIX = "fairseq:"
_PYTHON = "BERTGAN_FAIRSEQ_PYTHON"
_SAMPLES_PER_REQUEST = 32


def anchored(name: str) -> str:
    """Return ``fairseq:PATH`` with the path made absolute."""
    return PREFIX + str(expand_user(name.removeprefix(PREFIX)).absolute())


class FairseqJudge:
    """A checkpoint with ``dict.txt`` beside it, named ``fairseq:FILE`` or ``fairseq:FOLDER``.

    It is loaded on first use, and stays loaded for as long as this object lives.
    """

    def __init__(self, name: str) -> None:
        self.name = anchored(name)
        path = Path(self.name.removeprefix(PREFIX))
        self._checkpoint = path / "model.pt" if path.is_dir() else path
        self.folder = self._checkpoint.parent
        digest = hashlib.sha256()
        for needed in self._checkpoint, self.folder / "dict.txt":
            if not needed.is_file():
                raise BertganError(
                    f"The fairseq judge needs {needed}, which does not exist. Name a checkpoint "
                    "that has its dict.txt beside it."
                )
            with needed.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.revision = digest.hexdigest()

    @cached_property
    def versions(self) -> dict[str, str]:
        """The versions of the libraries that the score depends on. Reading this loads the model."""
        if not (python := os.environ.get(_PYTHON)):
            raise BertganError(
                f"The fairseq judge needs {_PYTHON} to name the Python of an environment that "
                "has fairseq and sacremoses. The docs' page on scores says how to make one."
            )
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        script = Path(__file__).with_name("child.py")
        try:
            self._child = subprocess.Popen(
                [expand_user(python), "-I", script, self._checkpoint],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        except OSError as error:
            raise BertganError(
                f"{_PYTHON} is {python}, which cannot be run: {error.strerror}. Name the "
                "environment's bin/python."
            ) from None
        stack.callback(self._child.communicate)
        stack.callback(self._child.kill)
        return dict(self._read_reply())

    def log_perplexities(self, samples: Sequence[str]) -> list[float]:
        """Return each sample's mean negative log-probability, or NaN for an empty sample."""
        assert self.versions and self._child.stdin
        with suppress(BrokenPipeError):  # _read_reply reports the failure
            self._child.stdin.write(json.dumps(samples).encode() + b"\n")
            self._child.stdin.flush()
        return list(self._read_reply())

    def _read_reply(self) -> Any:
        assert self._child.stdout
        if line := self._child.stdout.readline():
            return json.loads(line)
        status = self._child.wait()
        self._log.seek(0)
        stderr = self._log.read().decode(errors="replace").strip().splitlines()
        reason = stderr[-1] if stderr else "no message"
        raise BertganError(
            f"The fairseq judge ended with status {status} ({reason}). "
            f"Check {self._checkpoint}, and that {_PYTHON} has fairseq and sacremoses."
        )


@dataclass(frozen=True)
class FairseqPerplexity:
    """Perplexity under a fairseq model, with Moses tokens and no end-of-sentence token."""

    judge: FairseqJudge
    progress: Progress
    cased: bool

    def measure(self, samples: Sequence[str]) -> Scores:
        """Return the arithmetic mean perplexity, as in the thesis, and the geometric mean."""
        texts = [sample if self.cased else sample.lower() for sample in samples]
        logs: list[float] = []
        for first in range(0, len(texts), _SAMPLES_PER_REQUEST):
            self.progress("perplexity", first, len(texts))
            logs += self.judge.log_perplexities(texts[first : first + _SAMPLES_PER_REQUEST])
        self.progress("perplexity", len(texts), len(texts))
        signature = (
            f"judge:{PREFIX}{self.judge.revision[:12]}|tok:moses|start:yes|end:no"
            f"|case:{'mixed' if self.cased else 'lower'}"
        )
        return perplexity_scores(np.array(logs), signature)
