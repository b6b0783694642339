from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from jhmc.typeset import maths
from jhmc.typeset.characters import beyond_pdflatex
from jhmc.typeset.latex import as_latex
from jhmc.typeset.maths import as_maths, unset_latex, with_maths
from jhmc.typeset.numbers import entry, places_for
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import visible
from tests.report.latex import compiled, needs_latex


@pytest.mark.parametrize(
    ("column", "first"),
    [
        ([(0.280312, 0.00112), (0.1, 0.002)], ("0.2803", "0.0011")),
        ([(0.94821, 0.0036)], ("0.948", "0.004")),
        ([(-0.00001, 0.0996)], ("0.00", "0.10")),
        ([(24712.3, 310)], ("24712", "310")),
        ([(0.5, 1e-7), (1, 0.02), (2, 0.02)], ("0.500", "<0.001")),
        ([(1.234e-9, 2.1e-11), (1, 0.1)], ("1.23e-9", "2.1e-11")),
        ([(1, 0)], ("1.000", "")),
    ],
)
def test_a_column_is_rounded_to_its_errors(column, first):
    shown = entry(*column[0], places_for([column]))
    assert (shown.value, shown.error) == first


@given(st.floats(-1e12, 1e12), st.floats(1e-15, 1e6), st.floats(1e-15, 1e6))
def test_an_entry_never_loses_what_its_error_can_tell(value, error, other):
    shown = entry(value, error, places_for([[(value, error)], [(1, other)]]))
    assert float(shown.value) == pytest.approx(
        value, rel=0.006, abs=max(error, 1e-8 * (error < 1e-8))
    )


@given(st.text(" ab", min_size=1), st.text(" ab", min_size=1))
def test_names_that_differ_in_spaces_look_different(a, b):
    assert (visible(a) == visible(b)) == (a == b)


USUAL = [
    r"t_{1/2}",
    r"\hat\kappa_\mathrm{Y}^2",
    r"\frac{2\theta}{\sigma^2}",
    r"\text{half life}",
    r"\alpha = 5\%",
    r"H_0\colon \lambda = 0",
    r"\mathbb E\left[\sqrt T (\bar X - \mu)\right] \le \frac12",
    r"\rho \in \{-0.7, \dots, 0\},\ f'(x) \ne 0 \text{ and } Z \sim N(0, 1)",
    "κ̂ − κ₀ ≠ σ²",
]


def accepted_maths():
    """The usual formulas, each command by itself and as a subscript, and random strings."""
    commands = [rf"\{name} " for name in (*maths._COMMANDS, *maths._SYNONYMS)]
    tried = {form % c for c in commands for form in ("a %s b", "a_%s", "%s{a}^2", "%s{a}{b}")}
    tokens = r"a 1 + ( | , ! _ ^ ' { } {a} {b} \mu \hat \sqrt \frac \mathrm \log \, \sum \text{a}"
    random = Random(1)
    tried |= {" ".join(random.choices(tokens.split(), k=random.randint(1, 6))) for _ in range(900)}
    return sorted(filter(None, map(as_maths, {*USUAL, *tried})))


def test_ordinary_mathematics_is_passed_on_and_nothing_else():
    assert all(map(as_maths, USUAL))
    assert not any(map(as_maths, ["", "a_b_c", "{a", "5%", "a$b", r"\input{x}", "a\\", r"a\\b"]))


def test_matplotlib_sets_all_that_is_passed_on():
    accepted = accepted_maths()
    assert len(accepted) > 500
    for text in accepted:
        MathTextParser("path").parse(f"${text}$")


@needs_latex
def test_pdflatex_sets_all_that_is_passed_on_and_every_character_that_gets_no_warning():
    known = [
        c for c in map(chr, range(0x20, 0x1D800)) if c.isprintable() and not beyond_pdflatex(c)
    ]
    assert {*"ϑϵ₀≠ΑŐ𝜃ᾱ"} <= {*known}
    assert beyond_pdflatex("κ̂ x̄ 中 ð") == ["中", "ð"]
    notes = [with_maths(f"${text}$") for text in accepted_maths()]
    assert not any(map(unset_latex, notes))
    notes += [f"a{c}{c}b" for c in known]
    tables = (Tabular("", ("",), [("",)], [("",)], [[""]], notes[i::50]) for i in range(50))
    compiled(r"\clearpage".join(map(as_latex, tables)))
