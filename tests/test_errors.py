"""Advice names flags on the command line, and keywords in Python."""

import pickle

import pytest

from jhmc.errors import InputError, command_line


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("choose --out, or --overwrite.", "choose `out`, or overwrite=True."),
        ("add --redo a.b --redo '5 minutes'. Or", "add redo=['a.b', '5 minutes']. Or"),
        ("""add --redo 'it'"'"'s' --redo κ. Or""", """add redo=["it's", 'κ']. Or"""),
        ("(add --plugin FILE)", "(add jhmc.load_plugin(file))"),
        ("give --returns COLUMN or --price-only", "give returns=COLUMN or price_only=True"),
        ("--from and --to: --no-controls", "`start` and `end`: controls=False"),
        ("runs/a--b, --c.csv and --d/e --- f", "runs/a--b, --c.csv and --d/e --- f"),
    ],
)
def test_flags_become_keywords(written, in_python):
    error = pickle.loads(pickle.dumps(InputError(written)))
    assert str(error) == in_python
    with command_line():
        assert str(error) == written
