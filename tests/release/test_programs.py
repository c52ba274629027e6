"""Programs that follow the release's manual still run."""

import pytest

import bertgan
from tests.release import interface
from tests.release.pins import HERE, check, expected


@pytest.mark.parametrize("name", expected("names"))
def test_a_public_name_takes_the_same_arguments(name):
    assert name in bertgan.__all__
    check(interface.name(name), expected("names")[name])


@pytest.mark.parametrize("name", expected("commands"))
def test_a_command_takes_the_same_arguments_and_options(name):
    check(interface.command(name), expected("commands")[name])


def test_every_setting_can_be_given():
    recorded = expected("thesis-settings")
    given = interface.dotted(bertgan.Experiment(**recorded).config.model_dump())
    check(given, recorded)


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(HERE.glob("programs/*.md")), ids=lambda page: page.stem)
def test_the_examples_run(page, run_examples):
    assert run_examples(page)
