"""The reference is generated from the public names' docstrings and from the commands' help."""

import doctest
import inspect
import re

import pytest
from typer.main import get_command

import jhmc
from jhmc.cli.app import app
from tests.support import ROOT

FUNCTIONS = [name for name in jhmc.__all__ if inspect.isfunction(getattr(jhmc, name))]
MAIN = ["simulate", "Run", "Model", "table", "plot", "estimator", "estimate", "mle"]
COMMANDS = get_command(app).commands


def test_the_reference_lists_every_public_name_once():
    page = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    listed = " ".join(re.findall(r"<!-- docstrings:(.*?)-->", page, re.DOTALL)).split()
    assert sorted(listed) == sorted(jhmc.__all__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_and_what_it_returns(name):
    function = getattr(jhmc, name)
    signature, text = inspect.signature(function), inspect.getdoc(function)
    described = " ".join(re.findall(r"^    ([*\w, ]+):", text, re.MULTILINE))
    assert set(signature.parameters) <= set(re.findall(r"\w+", described))
    assert "Returns:" in text or signature.return_annotation is None


@pytest.mark.parametrize("name", [name for name in jhmc.__all__ if name not in FUNCTIONS])
def test_a_class_documents_itself_and_its_methods(name):
    cls = getattr(jhmc, name)
    members = {
        key: member
        for key, member in vars(cls).items()
        if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
    }
    assert cls.__doc__
    assert [key for key in members if not inspect.getdoc(getattr(cls, key))] == []


def examples(name):
    found = doctest.DocTestFinder().find(getattr(jhmc, name), name, globs={"jhmc": jhmc})
    return [docstring for docstring in found if docstring.examples]


def test_the_main_names_have_an_example():
    assert [name for name in MAIN if not examples(name)] == []


@pytest.mark.parametrize("name", [name for name in jhmc.__all__ if examples(name)])
def test_the_examples_give_what_they_show(name):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for docstring in examples(name):
        assert runner.run(docstring).failed == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_of_a_command_has_help(name):
    assert [option.name for option in COMMANDS[name].params if not option.help] == []
