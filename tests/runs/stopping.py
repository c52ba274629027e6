"""Stopping a trial at a chosen moment, and seeing that a refusal changes nothing."""

import pytest

from bertgan import BertganError


def stop(experiment, folder, task, share):
    """Run until more than this share of the task is done."""

    def interrupt(now, done, total):
        if now == task and done / total > share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        experiment.run(folder, progress=interrupt)
    return folder


def outcome(result):
    return result.samples, result.stages, result.training


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_refused(experiment, folder, message):
    before = contents(folder)
    with pytest.raises(BertganError, match=message):
        experiment.run(folder, progress=False)
    assert contents(folder) == before
