"""A job's identity changes with any edit that changes a number, and with no edit of its looks."""

import ast
import linecache
import re
import sys
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import jhmc
from jhmc.estimators import registry
from jhmc.plugins.code import UsersCode
from tests.plugins.support import WEEKLY, nothing_loaded, study  # noqa: F401

pytestmark = pytest.mark.usefixtures("nothing_loaded")

BESIDE = """
import functools

OFFSET = 0.25
UNUSED = 5

def shifted(y, by=3):
    return y + OFFSET * by

@functools.cache
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)

def late(y):
    return y - 11
"""
PLUGIN = """
import dataclasses, enum, functools
from collections import OrderedDict
from types import SimpleNamespace
from typing import NamedTuple
import numpy as np
import jhmc
import beside
from beside import factorial

SETTINGS = {"cap": 1000, "inner": {"lags": [1, 2, 3]}}
WEIGHTS = np.array([0.5, 0.3, 0.2])
WINDOW = slice(2, 40)
ORDERED = OrderedDict(a=4, b=6)
KEPT = {3, 5, 8}
SPACE = SimpleNamespace(gain=1.5)
twice, thrice = lambda y: 2 * y, lambda y: 3 * y

class Kernel(enum.Enum):
    FLAT = 1.25

class Pair(NamedTuple):
    low: float
    high: float = 7

@dataclasses.dataclass
class Tuning:
    step: float = 0.125
    knots: list = dataclasses.field(default_factory=lambda: [9, 4])

class Base:
    power = 2
    def __call__(self, y):
        return y ** self.power - 1

class Smoother(Base):
    width = 6
    def __init__(self, shrink):
        self.shrink = shrink
    @staticmethod
    def floor(y):
        return y + 0.01
    @classmethod
    def wide(cls):
        return cls.width * 2
    @property
    def kept(self):
        return 1 - self.shrink
    @functools.cached_property
    def table(self):
        return np.arange(5) * 3

def scaled(factor):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*arguments):
            return factor * function(*arguments)
        return wrapper
    return decorate

@scaled(4)
def spread(y):
    return y.max() - y.min()

def clipped(y, *, top=0.07, bottom):
    return np.clip(y, bottom, top).sum()

def guarded(y):
    try:
        return 1 / float(y[0] - y[0])
    except ZeroDivisionError:
        return 13

SMOOTHER = Smoother(0.4)
CLIP = functools.partial(clipped, bottom=0.03)
SQUARE = np.vectorize(lambda v: v * v + 2)
spread.bonus = 17

@jhmc.estimator(truths={"level": lambda path: path.integrated_variance / 5})
def mine(x, known, skip=1):
    from beside import late

    y = x.variance[skip:]
    first, second = y[0], y[1]
    return {
        "level": min(y.mean() * 1e5, SETTINGS["cap"]),
        "lags": sum(y[lag] * w for lag, w in zip(SETTINGS["inner"]["lags"], WEIGHTS)),
        "window": y[WINDOW].sum() + ORDERED["a"] - ORDERED["b"] + sum(KEPT) * SPACE.gain,
        "lambdas": twice(first) + thrice(second) + max(first, second),
        "records": Kernel.FLAT.value + sum(Pair(2)) + Tuning().step + sum(Tuning().knots),
        "methods": SMOOTHER(y[3]) + Smoother.floor(y[4]) + Smoother.wide() + SMOOTHER.kept,
        "table": Smoother(0).table.sum() + len(f"{y[0]:.3f} and {'text'!r:>9}"),
        "wrapped": spread(y) + spread.bonus + CLIP(y) + SQUARE(y[:3]).sum() + guarded(y),
        "beside": beside.shifted(y[5]) + factorial(4) + late(y[6]),
    }
"""
X = jhmc.Observed(np.zeros(60), 0.05 + 0.04 * np.sin(np.arange(60.0)), 1 / 52)
TRUE_PATH = type("Path", (), {"integrated_variance": 0.3})
HOMES = ["file", "notebook", "exec"]
SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
}
SWAPS |= {ast.Lt: ast.GtE}
NAMES = {"min": "max", "max": "min", "sum": "max", "twice": "thrice", "first": "second"}

cells = count()
property_test = partial(
    settings, suppress_health_check=[HealthCheck.function_scoped_fixture], phases=[Phase.generate]
)


def load(plugin=PLUGIN, beside=BESIDE, home="file"):
    """The estimator from a file, from a notebook's cell, or from text that is not kept."""
    Path("beside.py").write_text(beside)
    Path("mine.py").write_text(plugin if home == "file" else "import beside")
    jhmc.load_plugin("mine.py")
    if home != "file":
        name = f"<cell {next(cells)}>"
        if home == "notebook":  # as IPython does: it keeps the text, and compiles each statement
            linecache.cache[name] = len(plugin), None, plugin.splitlines(True), name
        namespace = {"__name__": "__main__"}
        for statement in ast.parse(plugin).body:
            exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    return registry.find("mine")


def answer(estimator):
    try:
        with np.errstate(all="ignore"):
            return estimator(X, None), estimator.truths["level"](TRUE_PATH)
    except Exception as error:
        return repr(error)


def editable(tree):
    """For each place where one token can change, a function that changes it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            yield partial(setattr, node, "value", node.value + 1)
        elif isinstance(node, ast.BinOp) and type(node.op) in SWAPS:
            yield partial(setattr, node, "op", SWAPS[type(node.op)]())
        elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
            yield partial(setattr, node, "ops", [SWAPS[type(node.ops[0])]()])
        elif isinstance(node, ast.Name) and node.id in NAMES and isinstance(node.ctx, ast.Load):
            yield partial(setattr, node, "id", NAMES[node.id])
        elif isinstance(node, ast.Attribute) and node.attr in NAMES:
            yield partial(setattr, node, "attr", NAMES[node.attr])


def edited(places):
    trees = [ast.parse(PLUGIN), ast.parse(BESIDE)]
    edits = [edit for tree in trees for edit in editable(tree)]
    for place in places:
        edits[place]()
    return [ast.unparse(tree) for tree in trees]


PLACES = range(sum(len(list(editable(ast.parse(text)))) for text in (PLUGIN, BESIDE)))


def restyled(text, random):
    """With other docstrings, annotations, comments, blank lines and line breaks."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and random.random() < 0.5:
            node.body.insert(0, ast.Expr(ast.Constant(f"Note {random.random()}.\n\n    More.")))
        if isinstance(node, ast.FunctionDef) and node.col_offset <= 0 and random.random() < 0.3:
            node.returns = ast.Name("float")
    lines = []
    for line in ast.unparse(tree).splitlines():
        if '"""' not in line and "f'" not in line and 'f"' not in line and "More." not in line:
            pieces = line.split("(")
            breaks = [random.choice(["(", "(\n", "(  # why\n  ", "( "]) for _ in pieces[1:]]
            line = pieces[0] + "".join(a + b for a, b in zip(breaks, pieces[1:], strict=True))
            if line.strip():
                line = random.choice(["", "\n", "# a comment\n"]) + line
        lines.append(line)
    other = "\n@jhmc.estimator\ndef other(x, known):\n    return {'a': 1}\nNEW = [1]\n"
    return "\n".join(lines) + (other if "jhmc" in text else "\ndef unrelated():\n    return 2\n")


@pytest.mark.parametrize("home", HOMES)
@property_test(max_examples=25)
@given(places=st.sets(st.sampled_from(PLACES), min_size=1, max_size=2))
def test_an_edit_that_changes_an_output_changes_the_identity(home, places):
    before = load(home=home)
    identity, output = before.code.digest, answer(before)
    after = load(*edited(places), home)
    assert after.code.digest != identity or answer(after) == output


@pytest.mark.slow
@pytest.mark.parametrize("home", HOMES)
def test_so_does_every_single_edit(home):
    before = load(home=home)
    identity, output, moved = before.code.digest, answer(before), 0
    assert isinstance(output, tuple)
    for place in PLACES:
        after = load(*edited([place]), home)
        digest = after.code.digest
        if answer(after) != output:
            moved += 1
            assert digest != identity, edited([place])
    assert moved > 0.9 * len(PLACES) > 100


@pytest.mark.parametrize("home", HOMES)
@property_test(max_examples=10)
@given(random=st.randoms(use_true_random=True))
def test_no_edit_of_comments_docstrings_or_layout_changes_it(home, random):
    identity = load(home=home).code.digest
    beside = restyled(BESIDE.replace("UNUSED = 5", "UNUSED = 6"), random)
    assert load(restyled(PLUGIN, random), beside, home).code.digest == identity


@property_test(max_examples=5)
@given(place=st.sampled_from(PLACES), random=st.randoms(use_true_random=True))
def test_resuming_follows_the_identity(place, random):
    def resumed(paths, **more):
        return jhmc.simulate(study(paths, m=WEEKLY | {"estimator": "mine"}), "run", **more)

    output = answer(load())
    resumed(2, overwrite=True)
    load(restyled(PLUGIN, random), restyled(BESIDE, random))
    assert resumed(3).sample().done == 3
    if answer(load(*edited([place]))) != output:
        load(*edited([place]))
        with pytest.raises(jhmc.InputError, match=r"source of the estimator mine.* redo=\['m'\]"):
            resumed(3)


def test_it_is_the_same_on_every_python_and_in_a_notebook():
    # Taken on Python 3.11, 3.13 and 3.14. A change orphans every stored run of a user's code.
    assert load().code.digest == load(home="notebook").code.digest == "e5d09bc5905f87a2"


def test_it_is_of_the_code_that_runs_and_not_of_a_file_that_was_edited_since():
    new = load(beside=BESIDE.replace("y + OFFSET", "y - OFFSET")).code.digest
    load(beside=BESIDE.replace("y + OFFSET", "y / OFFSET"))
    Path("beside.py").write_text(BESIDE.replace("y + OFFSET", "y - OFFSET"))
    assert registry.find("mine").code.digest != new


def test_a_comment_added_to_a_file_after_its_import_changes_nothing():
    beside = BESIDE.replace("y + OFFSET", "y + 2 * OFFSET")
    load(beside=beside)
    Path("beside.py").write_text(f"# Moves every line.\n\n{beside}")
    assert registry.find("mine").code.digest == load(beside=beside).code.digest


def test_it_follows_closures_partials_libraries_and_lookups_by_name():
    from scipy import stats

    def make(k):
        return lambda x, known, j=0: {"a": k + j}

    def by_name(cap):
        namespace = {"__name__": "__main__", "CAP": cap}
        exec("def f(x, known):\n    return {'a': globals()['CAP']}", namespace)
        return namespace["f"]

    def everything():
        values = [1, 1.0, True, "1", [1], (1,), np.mean, np.median, np.ma.mean, np.float32(1)]
        values += [np.eye(2), np.eye(2)[::-1], np.eye(2, dtype=int), np.ma.masked_less([1, 2], 2)]
        values += [stats.norm, stats.t, stats.t(3), stats.t(4), np.poly1d([1, 2]), Path("a.csv")]
        values += [re.compile("a"), re.compile("b")]
        return [*map(make, values), partial(make(1), j=1), by_name(1), by_name(2)]

    digests = [UsersCode("f", [f]).digest for f in everything()]
    assert len(set(digests)) == len(digests)
    assert digests == [UsersCode("f", [f]).digest for f in everything()]


def test_a_notebook_resumes_though_its_function_has_filled_a_dict():
    memo, settings = {}, {"scale": 1}

    def remembers(x, known):
        weights = memo.setdefault(len(x.variance), np.ones(len(x.variance)))
        return {"theta": settings["scale"] * np.average(x.variance, weights=weights)}

    for paths in (2, 4, 6):
        jhmc.simulate(study(paths, m=WEEKLY | {"estimator": remembers}), "run")
    settings["scale"] = 2
    with pytest.raises(jhmc.InputError, match="source of the estimator remembers"):
        jhmc.simulate(study(6, m=WEEKLY | {"estimator": remembers}), "run")


def test_labels_and_fixed_truths_may_change_but_not_a_truth_by_path():
    def digest(**keywords):
        return jhmc.estimator(**keywords)(lambda x, known: {"a": 1}).code.digest

    assert digest() == digest(labels={"a": "A"}) == digest(truths={"a": lambda model: 1})
    by_path = [digest(truths={"a": lambda path: 1}), digest(truths={"a": lambda path: 2})]
    assert len({digest(), *by_path}) == 3


def test_plugins_in_two_folders_each_get_the_module_beside_them():
    for folder, value in [("a", 1), ("b", 2)]:
        Path(folder).mkdir()
        Path(folder, "common.py").write_text(f"VALUE = {value}")
        Path(folder, "mine.py").write_text("import common")
    values = [jhmc.load_plugin(f"{folder}/mine.py").common.VALUE for folder in "abab"]
    assert values == [1, 2, 1, 2]
    assert sys.path.index(str(Path("b").absolute())) > sys.path.index(
        str(Path(np.__path__[0]).parent)
    )


def test_an_import_inside_a_function_never_gets_another_plugins_module():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "common.py").write_text("")
        function = f"def {folder}(x, known):\n    import common"
        Path(folder, "mine.py").write_text(f"import jhmc\n@jhmc.estimator\n{function}")
        jhmc.load_plugin(f"{folder}/mine.py")
    assert registry.find("b").code.digest
    with pytest.raises(jhmc.InputError, match="rename one of them"):
        jhmc.simulate(study(m=WEEKLY | {"estimator": "a"}), "run")
