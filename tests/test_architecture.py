import ast
import subprocess
import sys

from tests.support import ENVIRONMENT, ROOT

LAYERS = [
    "errors",
    "files",
    "text",
    "typeset",
    "compiling",
    "model",
    "theory",
    "sampling",
    "plugins",
    "estimators",
    "config",
    "store",
    "analysis",
    "runner",
    "data",
    "report",
    "paper",
    "cli",
]


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file}: a relative import hides its layer"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    files = list((ROOT / "jhmc").glob("*/**/*.py"))
    assert len(files) > 50
    for file in files:
        own = LAYERS.index(file.relative_to(ROOT / "jhmc").parts[0])
        for name in imported(file):
            package, layer, *_ = [*name.split("."), ""]
            if package == "jhmc" and layer not in ("", "__version__"):
                assert LAYERS.index(layer) <= own, f"{file} imports {name}"
            if own <= LAYERS.index("sampling"):
                assert package not in ("pathlib", "os", "logging", "yaml"), f"{file} does I/O"


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "jhmc", *arguments]
    lines = subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=True).stderr
    return {line.split(b"|")[-1].strip().decode() for line in lines.splitlines()}


def test_commands_import_only_what_they_need():
    heavy = {"scipy", "matplotlib", "numba", "pandas", "distributed"}
    assert "typer" in (modules := loaded_by("--help"))
    assert not modules & {"numpy", *heavy}
    assert not loaded_by("table", str(ROOT / "results" / "reference")) & heavy


def test_a_missing_extra_is_named_with_its_install_command(jhmc_cli, monkeypatch):
    monkeypatch.setattr("jhmc.errors.find_spec", lambda name: None)
    for option, extra in [(["--engine", "numba"], "fast"), (["--scheduler", "x:1"], "cluster")]:
        status, _, error = jhmc_cli("simulate", "subcritical", *option)
        assert status == 2
        assert f'pip install ".[{extra}]"' in error
