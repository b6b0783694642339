"""Compiling tables as a user's document would."""

import shutil
import subprocess
from pathlib import Path

import pytest

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")


def compiled(body):
    """The log of a plain article with that body, which must compile."""
    preamble = r"\documentclass{article}\usepackage{amsmath, booktabs, longtable}\begin{document}"
    Path("a.tex").write_text(f"{preamble}\n{body}" + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "a.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    return done.stdout
