"""Runs the manual's examples, page by page, with small models in place of the large ones."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from bertgan.huggingface import checkpoints

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
# The other pages' examples are benchmarks, or need a cluster or the thesis's corpora.
PAGES = ["README.md", "docs/steering.md", "docs/critic.md"]
PAGES += [
    f"docs/{name}.md"
    for name in ("tutorial", "texts", "generating", "augmenting", "training", "scores", "extending")
]
BLOCK = re.compile(r"^(<!-- not run: [^\n]*\n)?```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, bertgan, bert_tiny, tmp_path, monkeypatch):
    causal = checkpoints.fetch("distilbert/distilgpt2").folder
    monkeypatch.setattr(
        checkpoints, "_download", lambda name, revision: causal if "gpt" in name else bert_tiny
    )
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    blocks = [block for skip, *block in BLOCK.findall((ROOT / page).read_text("utf-8")) if not skip]
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("\\\n", "").splitlines():
            command, _, file = line.partition(" > ")
            program, *arguments = shlex.split(command, comments=True)
            done = bertgan(*arguments)
            assert (program, done.status) == ("bertgan", 0), (line, done.err)
            if file:
                Path(file).write_text(done.out, "utf-8")
