import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import score

TEXTS = st.lists(st.text("ab", min_size=8, max_size=14).map(" ".join), min_size=1, max_size=20)


def grams(texts):
    return [text[i : i + 15] for text in texts for i in range(0, len(text) - 14, 2)]


@given(TEXTS, TEXTS)
def test_copying_is_the_share_of_8_grams_in_the_training_text(samples, training):
    found = [gram in grams(training) for gram in grams(samples)]
    expected = 100 * sum(found) / len(found)
    assert score(samples, training=training).scores["copied8"] == pytest.approx(expected)


def test_an_8_gram_does_not_span_two_sentences_and_short_samples_have_none():
    training = ["a b c d", "e f g h"]
    assert score(["a b c d e f g h"], training=training).scores["copied8"] == 0
    short = score(training, training=training)
    assert short.scores["copied8"] is None
    assert "no sample has 8 tokens" in short.warnings[-1]


def test_the_command_reads_training_text_as_it_reads_references(bertgan, tmp_path):
    (tmp_path / "samples.txt").write_text("a b c d e f g h i\n")
    (tmp_path / "train.csv").write_text("id;Text\r\n1;A b c d e f g h\r\n")
    done = bertgan(
        "score", tmp_path / "samples.txt", "--training", tmp_path / "train.csv", "--json"
    )
    assert '"copied8": 50.0' in done.out
