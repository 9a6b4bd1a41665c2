"""`-h`, `--help`, and the reference that is made from the same descriptions."""

import re
import shlex
from pathlib import Path

import pytest
from support.option_reference import option_reference

ROOT = Path(__file__).parents[2]


@pytest.fixture
def commands(sw) -> list[dict]:
    return sw("completions", "bash", "--json").json["commands"]


def listed_in(text: str) -> set[str]:
    return set(re.findall(r"^  (?:-\w, |    )(--[\w-]+)", text, re.MULTILINE))


def test_the_reference_is_current(commands, assert_file_holds):
    assert_file_holds(ROOT / "docs/options.md", option_reference(commands))


def test_the_full_help_lists_every_option_and_the_short_one_the_common_ones(sw, commands):
    for command in commands:
        words, options = command["name"].split(), command["options"]
        short, full = sw(*words, "-h").stdout, sw(*words, "--help").stdout
        assert listed_in(full) == {each["names"][-1] for each in options}, words
        assert listed_in(short) == {each["names"][-1] for each in options if each["common"]}, words
        assert len(short.splitlines()) <= 45, words
        assert max(map(len, (short + full).splitlines())) <= 100, words
        assert sw("help", *words).stdout == full


def test_every_command_has_examples_that_it_accepts(sw, commands):
    for command in commands:
        needs_none = command["group"] == "Internal" or command["usage"].endswith("COMMAND")
        assert command["examples"] or needs_none, command["name"]
        for example in command["examples"]:
            assert example.startswith(command["name"])
            words = shlex.split(re.split(" (?:--|>) ", example)[0])
            # The program names the first argument that it rejects, and runs nothing.
            assert "`--the-end`" in sw(*words, "--the-end", status=2).stderr, example


def test_a_command_that_needs_a_subcommand_prints_its_help_as_an_error(sw):
    for words in ([], ["export"]):
        assert sw(*words, status=2).stderr == sw(*words, "-h").stdout
