"""jhmc on machines that are set up otherwise."""

import errno
import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from jhmc.config.yaml_file import read_yaml
from jhmc.errors import InputError
from jhmc.store.lock import locked
from tests.support import ENVIRONMENT, PAPER, config, start

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sets up POSIX machines")

STUDY = json.dumps(config(PAPER, paths=20))
ABSENT_BACKEND = {"MPLBACKEND": "a_backend_that_is_absent"}


def python(script, **variables):
    """Run a script that is not in the working folder, and return what it prints."""
    Path("scripts").mkdir(exist_ok=True)
    Path("scripts/script.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "scripts/script.py"]
    done = subprocess.run(command, env=ENVIRONMENT | variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_workers_ignore_a_random_py_in_the_working_folder():
    Path("random.py").write_text("raise SystemExit('the wrong random')")
    script = """
import os
from jhmc.runner.workers import local_pool
with local_pool(2, 10, 10) as pool:
    print(os.getpid() in pool.run([lambda tick: os.getpid()] * 4))
"""
    assert python(script) == ["False"]


def test_the_command_runs_with_no_stderr_a_random_py_and_an_absent_backend():
    Path("random.py").write_text("raise SystemExit('the wrong random')")
    Path("study.yaml").write_text(STUDY)
    process = start(
        "simulate", "study.yaml", env=ENVIRONMENT | ABSENT_BACKEND, preexec_fn=lambda: os.close(2)
    )
    out, _ = process.communicate()
    assert (process.returncode, out) == (0, Path("results/study/table.txt").read_text("utf-8"))
    assert list(Path("results/study").glob("*.png"))


def test_the_table_is_printed_though_nobody_reads_stderr(jhmc_cli):
    Path("study.yaml").write_text(STUDY)
    assert jhmc_cli("simulate", "study.yaml")[0] == 0
    read, write = os.pipe()
    os.close(read)
    process = start("table", stderr=write)
    os.close(write)
    assert "Relative error" in process.communicate()[0]
    assert process.returncode == 0


def test_a_backend_that_exists_stays_in_force():
    script = """
from jhmc.report.backend import import_matplotlib
import_matplotlib()
import matplotlib, os
print(matplotlib.get_backend(), os.environ["MPLBACKEND"])
"""
    assert python(script, MPLBACKEND="pdf") == ["pdf", "pdf"]


def test_python_draws_though_the_backend_is_absent():
    script = f"import jhmc; print(jhmc.write_paths(jhmc.sample_paths({STUDY}), 'paths.png'))"
    assert python(script, **ABSENT_BACKEND) == ["paths.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep names in Unicode")
def test_a_configs_name_may_be_in_latin_1(jhmc_cli, monkeypatch):
    # pytest-xdist cannot send a captured note that has such a name.
    monkeypatch.setattr(logging.getLogger("jhmc"), "propagate", False)
    name = os.fsdecode("étude".encode("latin-1"))
    Path(f"{name}.yaml").write_text(STUDY)
    for _ in range(2):
        assert jhmc_cli("simulate", f"{name}.yaml")[0] == 0
    assert list(Path("results", name).glob("*.png"))
    for format in ("text", "csv", "json", "markdown", "latex"):
        status, out, _ = jhmc_cli("table", "--format", format, "--rows", "run")
        assert (status, "tude" in out) == (0, True)
    assert jhmc_cli("plot", "--out", "plots", "--format", "svg")[0] == 0


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_gets_a_remedy_that_works(monkeypatch, number):
    def flock(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    Path("run").mkdir()
    Path("run/.lock").write_text("1\na-machine-that-died\n")
    with pytest.raises(InputError, match=r"^run: .*`out`") as refusal, locked(Path("run")):
        pass
    if "delete run/.lock" in str(refusal.value):
        Path("run/.lock").unlink()
        with locked(Path("run")), pytest.raises(InputError), locked(Path("run")):
            pass
    else:
        assert "cannot lock files" in str(refusal.value)


MERGES = """\
a: &a {dt: 1e-3, scheme: implicit}
b: &b {dt: 1:30, observe: no}
null:
  <<: [*a, *b]
  scheme: !!float 2
  every:
"""
MERGED = {"dt": "1e-3", "observe": "no", "scheme": "2", "every": None}


def test_yaml_merges_several_mappings_and_the_first_wins():
    document, lines = read_yaml(MERGES, "file")
    assert (document["null"], lines["null", "scheme"]) == (MERGED, 5)


def test_yaml_is_read_without_the_c_loader():
    script = f"""
import sys
sys.modules["yaml._yaml"] = None
import yaml
from jhmc.config.yaml_file import read_yaml
print(yaml.__with_libyaml__, read_yaml({MERGES!r}, "file")[0]["null"] == {MERGED})
"""
    assert python(script) == ["False", "True"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("a: 1\nb: *c", "file:2: .*undefined alias"),
        ("a: &a 1\nb: &a 2", "file:2: .*its own name"),
        ("a: &a 1\nb: {<<: *a}", "merge only mappings"),
        ("a: &a [*a]", "at most 100,000 values"),
        ("a: &a {<<: *a}", "at most 100,000 values"),
        ("a: &a [[[[[[1]]]]]]\nb: [[[[[[*a]]]]]]", "nested more than"),
        ("a:\n  b: 1\n  'b': 2", "file:3: 'a.b' is on line 2 too"),
        ("```yaml\na: 1\n```", "file:1: .*backticks"),
        ("[a]: 1", "plain name"),
        ("a: \udce9", "not text"),
    ],
)
def test_yaml_that_cannot_be_a_config_is_refused(source, said):
    with pytest.raises(InputError, match=said):
        read_yaml(source, "file")


WORDS = st.sampled_from(["no", "1e-3", "1:30", "null", "2001-01-01", "é", "a b", "=", "0o7"])
DATA = st.recursive(
    WORDS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=8
)


@given(DATA, st.booleans())
def test_text_and_nulls_come_back_from_yaml_as_they_were(data, flow):
    assert read_yaml(yaml.safe_dump([data, data], default_flow_style=flow), "")[0] == [data, data]
