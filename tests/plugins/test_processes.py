"""What a plug-in does to the process that it runs in, and how it gets to another."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import LocalCluster

import jhmc
from jhmc.plugins.sending import Sender
from jhmc.runner.workers import local_pool
from jhmc.store.environment import versions
from tests.plugins.support import WEEKLY, nothing_loaded, study  # noqa: F401
from tests.support import ENVIRONMENT, ROOT, start

pytestmark = pytest.mark.usefixtures("nothing_loaded")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


def command(body, paths=200):
    Path("mine.py").write_text(
        "import ctypes, os, time\nimport jhmc\nprint('on import')\n"
        "@jhmc.estimator\ndef calm(x, known):\n    return {'theta': 1}\n"
        f"@jhmc.estimator\ndef wild(x, known):\n    {body}\n    return {{'theta': 1}}\n"
    )
    methods = {"steady": WEEKLY | {"estimator": "calm"}, "risky": WEEKLY | {"estimator": "wild"}}
    Path("study.yaml").write_text(json.dumps(study(paths, **methods)))
    return "simulate", "study.yaml", "--plugin", "mine.py", "--out", "run"


LATER = "time.sleep(0.03)\n    if x.variance[-1] > 0.09: "
SEGFAULT = "ctypes.string_at(0)"


@posix
@pytest.mark.parametrize(
    ("body", "workers", "said"),
    [
        ("os._exit(0)", 1, "the process exited with status 0"),
        (SEGFAULT, 2, "the process crashed (Segmentation fault"),
        pytest.param(LATER + "os._exit(0)", 1, "the process exited", marks=pytest.mark.slow),
        pytest.param(LATER + "os._exit(0)", 2, "a worker exited", marks=pytest.mark.slow),
        (LATER + SEGFAULT, 2, "a worker crashed (Segmentation fault"),
    ],
)
def test_a_crash_ends_with_status_1_and_names_the_method(body, workers, said):
    process = start(*command(body), "--workers", workers)
    error = process.communicate()[1].splitlines()
    (message,) = (line for line in error if line.startswith("Error"))
    assert (process.returncode, said in message) == (1, True)
    assert "while it ran the estimator wild, in method risky." in message
    assert Path("run").exists() == body.startswith(LATER)


@pytest.mark.slow
def test_so_does_one_on_a_cluster():
    arguments = command(LATER + "os._exit(0)")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, scheduler_kwargs={"allowed_failures": 0}, **local) as cluster:
        process = start(*arguments, "--scheduler", cluster.scheduler_address)
        error = process.communicate()[1]
    assert (process.returncode, "the estimator wild, in method risky" in error) == (1, True)


@posix
@pytest.mark.parametrize("whole_group", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_an_interrupt_reaches_the_work_once(whole_group):
    process = start(*command("time.sleep(0.02)", 2000), "--workers", 1, start_new_session=True)
    while not list(Path().glob("run/chunks/*/0*.npz")):
        assert process.poll() is None
        time.sleep(0.01)
    (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
    error = process.communicate()[1]
    assert (process.returncode, "Interrupted" in error, "Traceback" in error) == (130, True, False)


def test_what_an_estimator_prints_goes_to_standard_error(jhmc_cli):
    status, out, error = jhmc_cli(*command("print('chatter')", 5))
    assert (status, "chatter" in out, "on import" in out, "risky" in out) == (0, False, False, True)
    assert ("chatter" in error, "on import" in error) == (True, True)


@posix
@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_so_does_what_a_worker_or_compiled_code_prints(workers):
    body = "time.sleep(0.02); print('chatter'); os.write(1, b'chatter')"
    out, error = start(*command(body, 60), "--workers", workers).communicate()
    assert ("chatter" in out, "risky" in out, error.count("chatter") >= 120) == (False, True, True)


DEFINITIONS = {
    "estimator": "@jhmc.estimator\ndef mine(x, known): ...",
    "observer": "@jhmc.observer\ndef mine(path): ...",
    "jump law": "class Mine(jhmc.CompoundPoisson):\n    law: str = 'mine'",
}


@pytest.mark.parametrize("kind", DEFINITIONS)
def test_two_plugins_may_not_define_one_name(kind, jhmc_cli):
    Path("other").mkdir()
    for file in ("a.py", "b.py", "other/a.py"):
        Path(file).write_text(f"import jhmc\n{DEFINITIONS[kind]}")
    for second in ("b.py", "other/a.py"):
        status, _, error = jhmc_cli("simulate", "absent", "--plugin", "a.py", "--plugin", second)
        assert (status, f"{second} both define the {kind} mine" in error) == (2, True)
    jhmc.load_plugin("a.py")
    jhmc.load_plugin("a.py")
    with pytest.raises(jhmc.InputError, match="both define"):
        jhmc.load_plugin("b.py")


def test_but_both_may_import_the_file_that_does():
    Path("shared.py").write_text(f"import jhmc\n{DEFINITIONS['estimator']}")
    for file in ("a.py", "b.py", "a.py"):
        Path(file).write_text("import shared")
        assert jhmc.load_plugin(file).shared.mine.name == "mine"


TRAVELS = """
import functools
import package.inner
import state

@functools.lru_cache(maxsize=8)
def slow(n):
    state.calls += 1
    return 1 if n < 2 else n * slow(n - 1)

class Lazy:
    @functools.cached_property
    def value(self):
        return package.inner.twice(2)

def task():
    state.scale = 10
    return slow(4), state.scaled(Lazy().value), state.calls
"""


def test_caches_and_the_files_beside_a_plugin_reach_a_process_that_has_none_of_them():
    Path("code/package").mkdir(parents=True)
    Path("code/mine.py").write_text(TRAVELS)
    Path("code/state.py").write_text("calls, scale = 0, 1\nscaled = lambda x: scale * x")
    Path("code/package/__init__.py").write_text("FACTOR = 2")
    Path("code/package/inner.py").write_text("import package\ntwice = lambda x: package.FACTOR * x")
    sender, task = Sender(), jhmc.load_plugin("code/mine.py").task
    Path("tasks").write_bytes(pickle.dumps([sender.dumps(task), sender.dumps(task)]))
    shutil.rmtree("code")
    script = "from pickle import *; print([loads(t)() for t in load(open('tasks', 'rb'))])"
    shown = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True)
    assert shown.strip() == "[(24, 40, 4), (24, 40, 0)]"  # the second finds the cache filled


def test_a_wheel_and_its_checkout_have_the_same_source():
    shutil.copytree(ROOT / "jhmc", "wheel/jhmc", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "configs", "wheel/jhmc/configs", dirs_exist_ok=True)
    script = "from jhmc.store import environment as e; print(e.__file__, e.versions()['source'])"
    shown = subprocess.check_output([sys.executable, "-c", script], cwd="wheel", text=True).split()
    assert ("wheel" in shown[0], shown[1]) == (True, versions()["source"])


def test_a_worker_keeps_every_kind_of_blas_on_one_thread(monkeypatch):
    names = [f"{library}_NUM_THREADS" for library in ("OPENBLAS", "MKL", "OMP")]
    names.append("VECLIB_MAXIMUM_THREADS")
    for name in names:
        monkeypatch.delenv(name, raising=False)
    with local_pool(2, seconds=10, held=10) as pool:
        assert list(pool.run([lambda tick: [os.getenv(name) for name in names]])) == [["1"] * 4]
