import pytest

from bertgan.domain.text import protected
from bertgan.domain.text.matching import Phrases
from bertgan.domain.text.words import word_spans


def free(text, *finders):
    """The words that no finder protects."""
    spans = [span for find in finders for span in find(text)]
    return " ".join(text[a:b] for a, b in protected.outside(word_spans(text), spans))


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("get it at https://example.org/docs/v2.html today", "get it at today"),
        ("see www.example.net/a or mail jo.bloggs@example.com", "see or mail"),
        ("hello {first_name}, your order <b>ships</b> today", "hello your order ships today"),
        ('press <a href="x y">here</a> for {{ user name }}', "press here for"),
        ("dear %(name)s and %s and $USER", "dear and and"),
        ("{n, plural, one {a day} other {some days}} left", "left"),
        ("run `make clean` in /usr/local or C:\\temp", "run in or"),
        ("thanks @shop #happy :smile: &amp; bye", "thanks bye"),
        ("it is at 12 mill lane now", "it is at now"),
        ("plain words, and more.", "plain words and more"),
    ],
)
def test_markup(text, rest):
    assert free(text, protected.markup) == rest


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("pay $1,299.50, or else", "pay or else"),
        ("it took three days to come", "it took to come"),
        ("model X200b, by 10:30.", "model by"),
        ("someone often waited an hour", "someone often waited"),
    ],
)
def test_numbers_with_their_units(text, rest):
    assert free(text, protected.numbers) == rest


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("it isn't bad, and never was", "it bad and was"),
        ("I don\u2019t know, I dont care", "I know I care"),
        ("we did n't go", "we go"),
        ("a notable knot", "a notable knot"),
        ("das ist nicht gut", "das ist gut"),
    ],
)
def test_negations(text, rest):
    assert free(text, protected.negations) == rest


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("The iPhone that Zoë sold. It broke, I think.", "The that sold It broke I think"),
        ("Priya met Ludwig van Beethoven", "met"),
        ("ALL IN CAPITALS", "ALL IN CAPITALS"),
    ],
)
def test_names(text, rest):
    assert free(text, protected.names) == rest


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Who was Hypatia?", "was Hypatia"),
        ("say how many, and why", "say and"),
        ("It broke. Can you help? Thanks", "It broke you help Thanks"),
        ("¿Dónde está?", "está"),
        ("the whole show, however", "the whole show however"),
    ],
)
def test_questions(text, rest):
    assert free(text, protected.questions) == rest


def test_kept_phrases_match_in_any_case_and_spacing_and_are_not_patterns():
    def kept(text):
        return Phrases(["battery life", "c++", ".*"]).spans(text)

    assert free("The Battery  life of c++ tools", kept) == "The of tools"
