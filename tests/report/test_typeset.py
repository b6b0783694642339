import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from jhmc.typeset.maths import is_maths
from jhmc.typeset.numbers import entry, places_for
from jhmc.typeset.words import visible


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


def test_only_mathematics_that_sets_is_passed_on():
    usual = [
        r"t_{1/2}",
        r"\hat\kappa_\mathrm{Y}^2",
        r"\frac{2\theta}{\sigma^2}",
        r"\text{half life}",
    ]
    assert all(map(is_maths, usual))
    assert not any(map(is_maths, ["", "a_b_c", "{a", "5%", "a$b", r"\input{x}", r"\mathbb{R}"]))
    tokens = r"a 1 + ( | , ! _ ^ { } {a} {b} \mu \hat \sqrt \frac \mathrm \log \, \sum \text{a}"
    random = Random(1)
    tried = {" ".join(random.choices(tokens.split(), k=random.randint(1, 6))) for _ in range(900)}
    accepted = [*usual, *sorted(filter(is_maths, tried))]
    assert len(accepted) > 100
    for text in accepted:
        MathTextParser("path").parse(f"${text}$")
    if shutil.which("pdflatex"):
        body = "\n\n".join(f"${text}$" for text in accepted)
        start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
        Path("a.tex").write_text(start + body + r"\end{document}")
        command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "a.tex"]
        assert subprocess.run(command, capture_output=True).returncode == 0
