"""Against the author's own samples and figures, which are not ours to ship."""

import json

import pytest

from bertgan import Experiment
from bertgan.domain.noise import Stream
from bertgan.services.trial.building import task_of
from bertgan.thesis.batching import split_by_length


@pytest.mark.parametrize("stage", ["before", "after", "baseline"])
@pytest.mark.parametrize("trial", ["trial-1", "trial-2"])
def test_score_gives_the_authors_ngram_figures(bertgan, data_dir, trial, stage):
    folder = data_dir.parent / "thesis" / trial
    if not folder.is_dir():
        pytest.skip(f"the author's samples are not in {folder}")
    published = json.loads((folder / "scores.json").read_text())[stage]
    del published["perplexity"]
    done = bertgan(
        "score",
        folder / f"{stage}.txt",
        "--ref",
        "wiki103",
        "--ref",
        "tbc",
        "--tokens",
        "space",
        "--json",
    )
    ours = json.loads(done.out)["scores"]
    for name in "self_bleu_texygen", "bleu_texygen/wiki103", "bleu_texygen/tbc":
        del ours[name]  # the thesis does not report these
    assert ours == pytest.approx(published, abs=0.01)


def test_the_thesiss_batches_span_as_many_lengths_as_the_authors(data_dir, bert_tiny):
    selection = task_of(Experiment.from_preset("thesis", model=bert_tiny).config).text.selection
    spans = []
    for seed in range(21):
        split = split_by_length(selection, Stream(seed), 32, 36, 4)
        spans.append(len({batch.ids.shape[1] for batch in split.training + split.validation}))
    assert 12 <= sorted(spans)[10] <= 16
