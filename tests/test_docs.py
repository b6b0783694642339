"""Each page's `sh` and `python` blocks run in order, in an empty folder. `bash` blocks do not.

A `yaml` or `py` block that opens with a comment such as `# study.yaml` is saved under that name.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jhmc
from jhmc.analysis.measures import MEASURES
from jhmc.config.load import load_study
from jhmc.config.shipped import shipped
from jhmc.model.jumps import LAWS
from jhmc.sampling.schemes import SCHEMES
from tests.support import ENVIRONMENT, ROOT

FILES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {page.relative_to(ROOT).as_posix().removeprefix("docs/"): page for page in FILES}
TEXT = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
# A seed fixes their numbers. A fit's last digit can depend on the processor.
SHOW_EXACT_OUTPUT = ["tutorials/reproduce-the-paper.md", "tutorials/study-an-estimator.md"]


def blocks(name, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", TEXT[name], re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "sh|python")])
def test_the_examples_run_without_a_warning(name):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for _, text in blocks(name, "yaml|py"):
        if file := re.match(r"# (\w+\.(yaml|py))\n", text):
            Path(file[1]).write_text(text, encoding="utf-8")
    printed = ""
    for language, code in blocks(name, "sh|python"):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, env=ENVIRONMENT | path, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        assert "Warning" not in done.stderr
        printed += done.stdout
    if name in SHOW_EXACT_OUTPUT:
        shown = "".join(text for _, text in blocks(name, "text"))
        assert set(shown.splitlines()) <= set(printed.splitlines())


def test_the_example_config_is_valid():
    ((_, text),) = blocks("reference/config.md", "yaml")
    Path("example.yaml").write_text(text)
    assert len(load_study("example.yaml").cells) == 4


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", TEXT[name]):
        assert (PAGES[name].parent / target).exists(), target


def test_every_name_that_a_user_can_choose_is_documented():
    laws = [name for name, law in LAWS.items() if law.__module__.startswith("jhmc.")]
    for page, names in [("config.md", [*laws, *SCHEMES, *shipped()]), ("measures.md", MEASURES)]:
        assert [name for name in names if f"`{name}`" not in TEXT[f"reference/{page}"]] == []


@pytest.mark.parametrize("name", PAGES)
def test_the_package_has_every_name_that_a_page_takes_from_it(name):
    text = re.sub(
        r'entry-points\."jhmc\.\w+"|`jhmc\.(estimators|laws|observers)`|from jhmc\.\S+',
        "",
        TEXT[name],
    )
    used = re.findall(r"(?<![\w/.])jhmc\.([A-Za-z]\w*)", text)
    for imported in re.findall(r"^from jhmc import (.*)", text, re.MULTILINE):
        used += imported.split(", ")
    assert set(used) <= set(jhmc.__all__)
