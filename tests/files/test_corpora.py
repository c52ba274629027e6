import hashlib
import http.server
import os
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from bertgan import BertganError
from bertgan.adapters.files import corpora

CONTENT = b"`` Hello , '' he said .\n"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A stand-in for BookCorpus, and a server on this machine that offers it."""
    path = tmp_path / "tbc.5k.txt"
    path.write_bytes(CONTENT)
    monkeypatch.delenv("BERTGAN_DATA_DIR", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        stand_in = replace(
            corpora._PUBLISHED["tbc"],
            url=f"http://127.0.0.1:{server.server_port}/{path.name}",
            sha256=hashlib.sha256(CONTENT).hexdigest(),
        )
        monkeypatch.setitem(corpora._PUBLISHED, "tbc", stand_in)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield path
        server.shutdown()


def test_a_corpus_is_downloaded_once_and_cleaned(published):
    first = corpora.load_corpora(["tbc"])
    published.unlink()
    assert corpora.load_corpora(["tbc"]) == first
    assert first["tbc"].sentences == ['" Hello , " he said .']


def test_a_published_corpus_is_cleaned_under_any_name(published):
    assert corpora.load_corpora([f"mine={published}"])["mine"].sentences == [
        '" Hello , " he said .'
    ]


def test_a_failed_download_names_the_cure(published):
    published.unlink()
    with pytest.raises(BertganError, match=r"Could not download.*BERTGAN_DATA_DIR"):
        corpora.load_corpora(["tbc"])


@pytest.mark.parametrize("local", [False, True])
def test_a_wrong_checksum_is_refused(published, monkeypatch, local):
    published.write_bytes(b"something else")
    if local:
        monkeypatch.setenv("BERTGAN_DATA_DIR", str(published.parent))
    with pytest.raises(BertganError, match="checksum"):
        corpora.load_corpora(["tbc"])


@pytest.mark.parametrize("sources", [["starter", "starter"], ["self=a.txt"], ["=a.txt"]])
def test_each_corpus_needs_its_own_name(sources):
    with pytest.raises(BertganError, match="name of its own"):
        corpora.load_corpora(sources)


def test_a_name_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~notes.txt").write_text("one two")
    assert corpora.load_corpora(["~notes.txt"])["~notes"].sentences == ["one two"]
    assert corpora.anchored("~notes.txt") == f"~notes={tmp_path.resolve() / '~notes.txt'}"


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_a_pipe_is_read_but_cannot_be_a_runs_corpus():
    outlet, inlet = os.pipe()
    with os.fdopen(outlet), os.fdopen(inlet, "w") as pipe:
        pipe.write("one two\n")
        pipe.close()
        with pytest.raises(BertganError, match=r"is a pipe.*data\.texts"):
            corpora.anchored(f"/dev/fd/{outlet}")
        [corpus] = corpora.load_corpora([f"/dev/fd/{outlet}"]).values()
    assert corpus.sentences == ["one two"]
