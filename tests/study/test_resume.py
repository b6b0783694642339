import errno
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import jhmc
from jhmc.runner import probe
from jhmc.sampling import integrals
from jhmc.sampling.gridfree.tables import StepTable
from jhmc.store.lock import locked
from tests.support import ENVIRONMENT, GRID, PAPER, assert_same_export, config, exported, start

METHODS = {"paper": GRID, "prices": GRID | {"observe": "prices"}, "free": {"scheme": "gridfree"}}
STUDY = config(PAPER, [2, 8], 300, jumps={"law": "normal", "intensity": 1, "sd": 1}, **METHODS)
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def chunks(folder="run"):
    return sorted(Path(folder).glob("chunks/*/[0-9]*.npz"))


def snapshot():
    files = (p for p in Path("run").rglob("*") if p.is_file() and p.name != ".lock")
    return {path: path.read_bytes() for path in files}


def test_workers_do_not_change_a_path():
    study = STUDY | {"horizons": [2, 30], "paths": 9000}  # enough to start processes
    one, two = (jhmc.simulate(study, f"{n}", workers=n, engine="numpy") for n in (1, 2))
    assert_same_export(one, two)
    assert_same_export(one, jhmc.simulate(study, "threads", workers=2, engine="numba"))
    assert not [p for p in psutil.Process().children() if "LokyProcess" in " ".join(p.cmdline())]


def test_tables_are_built_once_for_a_cell(monkeypatch):
    built, build = [], StepTable.build
    monkeypatch.setattr(StepTable, "build", lambda *given: built.append(given) or build(*given))
    jhmc.simulate(config(horizons=300, paths=600_000, free={}), "run", workers=2)
    assert len(built) == 1 < len(chunks())


def test_a_run_grows_by_paths_methods_and_sweep_values():
    jhmc.simulate(STUDY | {"paths": 130, "methods": {"paper": GRID}}, "run")
    jhmc.simulate(STUDY | {"paths": 130, "sweep": {"model.sigma": [0.2, 0.3]}}, "run")
    first = {path: path.stat().st_mtime_ns for path in chunks()}
    grown = STUDY | {"sweep": {"model.sigma": [0.1, 0.2, 0.3]}}
    assert_same_export(jhmc.simulate(grown, "run"), jhmc.simulate(grown, "clean"))
    assert first.items() < {path: path.stat().st_mtime_ns for path in chunks()}.items()
    before = snapshot()
    jhmc.simulate(grown, "run", workers=1)
    assert snapshot() == before


def test_a_path_depends_on_neither_the_name_nor_the_other_cells():
    alone = exported(jhmc.simulate(config(paths=90), "alone"))
    among = jhmc.simulate(config(sweep={"model.sigma": [1, 0.2]}, x={"dt": 0.1}, y=GRID), "among")
    np.testing.assert_array_equal(
        among.sample(sigma=0.2, method="y").statistics().I5[:90], alone["I5"]
    )


def test_a_config_without_a_seed_takes_the_stored_one():
    unseeded = config(seed=None)
    seed = jhmc.simulate(unseeded, "run").cells[0].setting.seed
    assert seed != jhmc.simulate(unseeded, "other").cells[0].setting.seed
    grown = jhmc.simulate(unseeded | {"paths": 300}, "run")
    assert_same_export(grown, jhmc.simulate(config(seed=seed, paths=300), "clean"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"model.kappa": 0.6}, "model.kappa was 0.5 and is now 0.6"),
        ({"seed": 2}, "seed was 1"),
        ({"paths": 100}, "paths was 200"),
        ({"horizons": [1, 2]}, "horizons was"),
        ({"methods.paper.i3": "sum"}, "methods.paper.i3 was ito"),
        ({"methods": {"other": GRID}}, "methods.paper is gone"),
        ({"sweep.model.rho": [0.5]}, "no longer has model.rho = 0"),
    ],
)
def test_any_other_change_is_refused_by_name(change, said):
    study = config(sweep={"model.rho": [0, 0.5]})
    jhmc.simulate(study, "run")
    before = snapshot()
    with pytest.raises(jhmc.InputError, match=said):
        jhmc.simulate(study, "run", overrides=change)
    assert snapshot() == before


def test_a_changed_sampler_or_stream_is_refused_and_a_harmless_upgrade_is_not(monkeypatch):
    jhmc.simulate(STUDY, "run")
    upgraded = probe.versions() | {"source": "other"}
    monkeypatch.setattr(probe, "versions", lambda: upgraded)
    with monkeypatch.context() as patch:
        patch.setattr(integrals, "ito_i3", lambda sigma, Y_0, Y_T, I2: np.log(Y_T))
        with pytest.raises(
            jhmc.InputError, match=r"no longer gives .*`scheme: \w+` .* has changed"
        ):
            jhmc.simulate(STUDY | {"paths": 400}, "run")
    with monkeypatch.context() as patch:
        patch.setattr(probe, "fingerprint", lambda: "other")
        with pytest.raises(jhmc.InputError, match="random streams have changed"):
            jhmc.simulate(STUDY | {"paths": 400}, "run")
    assert jhmc.simulate(STUDY | {"paths": 400}, "run").sample(method="free", T=8).done == 400


def test_overwrite_replaces_only_what_jhmc_made():
    Path("mine").mkdir()
    Path("mine/run.json").write_text("{}")
    with pytest.raises(jhmc.InputError, match="is not a run"):
        jhmc.simulate(config(), "mine", overwrite=True)
    assert [path.name for path in Path("mine").iterdir()] == ["run.json"]

    jhmc.write_outputs(jhmc.simulate(config(), "run"))
    Path("run/notes.txt").write_text("mine")
    before = snapshot()
    with pytest.raises(jhmc.InputError):
        jhmc.simulate(config(paths=0), "run", overwrite=True)
    assert snapshot() == before
    assert_same_export(
        jhmc.simulate(config(seed=2), "run", overwrite=True), jhmc.simulate(config(seed=2), "clean")
    )
    assert {path.name for path in Path("run").glob("[!.]*")} == {"chunks", "run.json", "notes.txt"}


def test_an_old_run_goes_only_once_each_kind_of_new_job_has_a_chunk(monkeypatch):
    jhmc.write_outputs(jhmc.simulate(config(), "run"))
    before = snapshot()
    with monkeypatch.context() as patch:
        patch.setattr(integrals, "from_prices", lambda *given: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            jhmc.simulate(STUDY, "run", overwrite=True)
    assert snapshot() == before
    binomial = {"law": "scipy", "intensity": 1, "name": "binom", "arguments": {"n": 3, "p": 0.5}}
    study = STUDY | {"jumps": binomial}
    assert_same_export(jhmc.simulate(study, "run", overwrite=True), jhmc.simulate(study, "clean"))


def test_export_replaces_its_own_file_and_no_other(jhmc_cli):
    jhmc.simulate(config(), "run")
    Path("prices.csv").write_text("Date,Close")
    assert jhmc_cli("export", "run", "--out", "prices.csv")[0] == 2
    assert Path("prices.csv").read_text() == "Date,Close"
    assert jhmc_cli("export", "run", "--out", "prices.csv", "--overwrite")[0] == 0
    jhmc.simulate(config(paths=300), "run")
    assert jhmc_cli("export", "run", "--out", "prices.csv")[0] == 0
    assert jhmc_cli("export", "run", "--out", chunks()[0], "--overwrite")[0] == 2


def test_a_run_outlives_a_change_of_folder(monkeypatch):
    run, home = jhmc.simulate(config(), "run"), Path.cwd()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert {row.n for row in jhmc.table(run).rows} == {200}
    assert jhmc.plot(run)[0].parent == home / "run"


def test_naming_other_measures_redraws_nothing(jhmc_cli):
    jhmc.simulate(config(), "run")
    before = {path: path.stat().st_mtime_ns for path in chunks()}
    Path("run.yaml").write_text(json.dumps(config(PAPER) | {"measures": ["rmse"]}))
    assert jhmc_cli("simulate", "run.yaml", "--out", "run")[0] == 0
    assert {line.split(",")[4] for line in Path("run/table.csv").read_text().splitlines()[1:]} == {
        "rmse"
    }
    assert before == {path: path.stat().st_mtime_ns for path in chunks()}
    with pytest.raises(jhmc.InputError, match="measures: unknown measure 'rms'"):
        jhmc.simulate(config() | {"measures": "bias, rms"}, "run")


def test_a_second_writer_is_refused(jhmc_cli):
    with locked(Path("run")):
        status, _, error = jhmc_cli("simulate", "subcritical", "--out", "run")
    assert status == 2
    assert "another jhmc is writing" in error


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:500], lambda b: b[:900] + b"?" + b[901:]]
)
def test_a_damaged_chunk_is_named_left_out_and_redone(jhmc_cli, caplog, damage):
    jhmc.simulate(config(), "run", workers=2)
    victim = chunks()[0]
    victim.write_bytes(damage(victim.read_bytes()))
    status, out, error = jhmc_cli("table", "run")
    assert status == 0
    assert victim.name in error
    assert "Partial run" in out
    assert " of 200" in out
    caplog.clear()
    assert_same_export(jhmc.simulate(config(), "run"), jhmc.simulate(config(), "clean"))
    assert victim.name in caplog.text


def test_an_edited_or_newer_manifest_is_refused():
    jhmc.simulate(config(), "run")
    text = Path("run/run.json").read_text()
    for old, new, said in [
        ('"kappa": 0.5', '"kappa": 5', "edited"),
        ('format": 3', 'format": 9', "upgrade"),
    ]:
        Path("run/run.json").write_text(text.replace(old, new))
        with pytest.raises(jhmc.InputError, match=said):
            jhmc.table("run")


def test_a_full_disk_loses_nothing(monkeypatch):
    write, room = Path.write_bytes, iter(range(2))

    def filling(path, content):
        if next(room, None) is None:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        with pytest.raises(jhmc.RunError, match=r"No space left.*resume"):
            jhmc.simulate(STUDY, "run")
    assert len(list(Path("run").glob("chunks/*/*"))) == 2
    assert_same_export(jhmc.simulate(STUDY, "run"), jhmc.simulate(STUDY, "clean"))


def test_a_study_too_large_for_the_disk_is_refused():
    with pytest.raises(jhmc.InputError, match="the disk has"):
        jhmc.simulate(config(horizons=range(1, 201), paths=1e9, sweep={"seed": range(50)}), "run")
    assert not Path("run").exists()


def test_a_dry_run_writes_nothing(jhmc_cli):
    status, out, _ = jhmc_cli("simulate", "boundary", "--dry-run", "--engine", "numpy")
    assert status == 0
    assert "cell 6: methods.grid.dt = 0.001, methods.grid.i3 = sum" in out
    assert "Distinct jobs: 7. Paths to draw: 28,000." in out
    assert not list(Path().iterdir())


def writing(engine, study):
    """A `jhmc simulate` that has just stored a new chunk, or has finished."""
    Path("run.yaml").write_text(json.dumps(study))
    had = len(chunks())
    process = start("simulate", "run.yaml", "--out", "run", "--workers", 2, "--engine", engine)
    while len(chunks()) == had and process.poll() is None:
        time.sleep(0.005)
    return process


def assert_gone(processes):
    psutil.wait_procs(processes, timeout=0.1)
    for _ in range(200):
        alive = []
        for process in processes:
            try:
                alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
            except psutil.NoSuchProcess:
                continue
        if not alive:
            return
        time.sleep(0.05)
    raise AssertionError(f"workers outlived their run: {alive}")


@posix
@pytest.mark.parametrize("cells", [80, pytest.param(250, marks=pytest.mark.slow)])
def test_twenty_kills_at_random_moments_change_nothing(cells):
    study, rng = config(PAPER, [1, 5], 1500, sweep={"seed": list(range(cells))}), random.Random(1)
    for _ in range(20):
        process = writing("numpy", study)
        time.sleep(rng.uniform(0, 0.03))
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert_gone(workers)
    assert "Partial run" in str(jhmc.table("run"))
    assert_same_export(jhmc.simulate(study, "run"), jhmc.simulate(study, "clean"))


@posix
@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_ctrl_c_stops_the_work_and_says_how_to_resume(engine):
    endless = {"dt": 1e-7}  # a chunk of it would take minutes
    process = writing(engine, config(PAPER, 10, 160, paper=GRID, slow=endless))
    workers = psutil.Process(process.pid).children(recursive=True)
    assert not [c for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
    process.send_signal(signal.SIGINT)
    _, error = process.communicate(timeout=20)
    assert process.returncode == 130
    assert "again to resume" in error
    assert "Traceback" not in error
    assert_gone(workers)
    assert jhmc.Run("run").sample(method="paper").done > 0


def test_a_script_needs_no_main_guard_under_spawn():
    script = f"""
import multiprocessing, jhmc
multiprocessing.set_start_method("spawn")
run = jhmc.simulate({config(PAPER, 100, 8000)}, "run", workers=2, engine="numpy")
print(run.sample().done)
"""
    Path("script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], env=ENVIRONMENT).split() == [
        b"8000"
    ]
