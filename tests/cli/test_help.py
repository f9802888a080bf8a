"""What holds for every command: its options are named alike, and its help has an example."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
import typer

import longtail as lt
from longtail.cli.app import make_app
from longtail.errors import fraction
from tests.cli.running import run

ROOT = typer.main.get_command(make_app())
GRAPH = ROOT.commands["graph"]
ALGORITHMS = [name.replace("_", "-") for name in lt.algorithms.__all__]
COMMANDS = {name: each for name, each in ROOT.commands.items() if each is not GRAPH}
COMMANDS |= {f"graph {name}": each for name, each in GRAPH.commands.items()}
MINERS = "build evaluate top itemsets rules predict top-patterns similar join dedupe"


@pytest.fixture(scope="module")
def every():
    return COMMANDS | {f"graph {name}": GRAPH.get_command(None, name) for name in ALGORITHMS}


def options(command):
    return [each for each in command.params if each.param_type_name == "option"]


def test_every_command_has_an_example_that_it_accepts(every):
    for name, command in every.items():
        examples = re.findall(rf"longtail {name}(?: (.*))?$", command.help, re.MULTILINE)
        assert examples, name
        for example in examples:
            command.make_context(name, shlex.split(example))


def test_every_option_is_its_keyword_with_dashes_and_has_help(every):
    for name, command in every.items():
        for each in command.params:
            assert each.help.endswith("."), (name, each.name)
            assert each.metavar or each.is_flag, (name, each.name)
        for each in options(command):
            assert f"--{each.name.replace('_', '-')}" in each.opts, (name, each.name)


def test_a_letter_means_the_same_everywhere(every):
    letters = defaultdict(set)
    for name, command in every.items():
        for each in options(command):
            if each.name in ("output", "quiet", "k") or (each.name == "n" and name in COMMANDS):
                assert f"-{each.name[0]}" in each.opts, name
            for letter in (spelling for spelling in each.opts if len(spelling) == 2):
                letters[letter].add(each.name)
    assert letters == {"-o": {"output"}, "-q": {"quiet"}, "-k": {"k"}, "-n": {"n", "k"}}


def test_shared_options_come_together(every):
    for name, command in every.items():
        names = {each.name for each in command.params}
        assert "quiet" in names
        without = ("serve", "warmup", "graph add", "graph explain", "graph list", "graph serve")
        assert "output" in names or name in without
        if names & {"files", "left"}:
            assert {"where", "encoding", "skip_bad_rows", "threads", "memory", "cluster"} <= names


@pytest.mark.parametrize("name", MINERS.split())
def test_a_miners_keywords_are_options_with_the_same_defaults(name):
    function = getattr(lt, {"join": "fuzzy_join"}.get(name, name.replace("-", "_")))
    defaults = {each.name: each.default for each in COMMANDS[name].params}
    defaults["metric"] = "levenshtein"  # Typer's list has no default.
    for keyword in inspect.signature(function).parameters.values():
        if keyword.default is keyword.empty or keyword.name in ("engine", "stream", "groups"):
            continue
        default = defaults[keyword.name]
        is_share = isinstance(default, str) and not isinstance(keyword.default, str)
        assert (fraction("", default) if is_share else default) == keyword.default, keyword.name


@pytest.mark.parametrize("words", ["", "build", "graph", "graph pagerank"])
def test_help_is_whole_and_light(words):
    done = run(*words.split(), "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert not re.search(r"[a-z,]\.\.\.$|<\w+", done.stdout, re.MULTILINE)
    assert set(re.findall(r"\b(typer|numpy|pyarrow|numba|duckdb)$", done.stderr, re.M)) == {"typer"}


def test_importing_is_light_and_every_public_name_is_there():
    code = "import sys, longtail; print(*{'numpy', 'pyarrow', 'numba', 'typer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == []
    assert [getattr(lt, name).__name__.rpartition(".")[2] for name in dir(lt)] == lt.__all__
