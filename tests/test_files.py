"""jhmc replaces or deletes only what it wrote itself."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jhmc
from jhmc.errors import InputError
from jhmc.files import RECORD, check_output, remove_written, replacing, write_text
from tests.support import PAPER, config


def users(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def listing():
    return sorted(path.name for path in Path().iterdir())


def test_a_foreign_file_needs_overwrite():
    file = users("a.csv")
    for attempt in (lambda: check_output(file), lambda: write_text(file, "new")):
        with pytest.raises(InputError, match=r"a\.csv.*overwrite=True"):
            attempt()
    assert (listing(), file.read_text()) == (["a.csv"], "mine")
    assert write_text(file, "new", overwrite=True).read_text() == "new"
    assert write_text(file, "newer").read_text() == "newer"


def test_a_changed_or_read_only_file_needs_overwrite():
    write_text(Path("edited"), "ours")
    write_text(Path("guarded"), "ours").chmod(0o444)
    users("edited")
    for name, why in [("edited", "has changed"), ("guarded", "read-only")]:
        with pytest.raises(InputError, match=why):
            write_text(Path(name), "new")
    assert write_text(Path("guarded"), "new", overwrite=True).stat().st_mode & 0o777 == 0o444


def test_nothing_is_lost_with_the_same_bytes_or_an_empty_file():
    assert write_text(users("same"), "mine").read_text() == "mine"
    assert write_text(users("empty", ""), "new").read_text() == "new"


def test_an_input_is_refused_by_any_name():
    prices = write_text(Path("data/prices.csv"), "ours")
    Path("soft.csv").symlink_to(prices)
    Path("hard.csv").hardlink_to(prices)
    Path("alias").symlink_to("data")
    for name in (prices, "soft.csv", "hard.csv", "alias/prices.csv", "new/../data/prices.csv"):
        with pytest.raises(InputError, match="is an input"):
            write_text(Path(name), "new", overwrite=True, inputs=["absent", prices])
    with pytest.raises(InputError, match="is an input"):
        check_output(Path("soft.csv"), overwrite=True, inputs=["data"])
    assert prices.read_text() == "ours"


def test_a_folder_or_a_pipe_is_never_replaced():
    Path("folder").mkdir()
    os.mkfifo("pipe")
    for name in ("folder", "pipe"):
        with pytest.raises(InputError, match="name a file"):
            write_text(Path(name), "new", overwrite=True)


def test_a_link_and_a_mode_stay():
    link, target = Path("link.csv"), Path("far/target")
    link.symlink_to(target)
    write_text(link, "first")
    target.chmod(0o600)
    with replacing(link) as temporary:
        assert (temporary.suffix, temporary.stat().st_mode & 0o077) == (".csv", 0)
        temporary.write_text("second")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("second", 0o600)
    assert write_text(Path("new"), "").stat().st_mode == users("plain").stat().st_mode


def test_a_failed_write_leaves_the_old_file():
    file = write_text(Path("a"), "old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (listing(), file.read_text()) == ([RECORD, "a"], "old")


def test_the_record_moves_with_its_folder():
    write_text(Path("one/a"), "old")
    shutil.copytree("one", "copy")
    Path("one").rename("moved")
    for folder in ("copy", "moved"):
        assert write_text(Path(folder, "a"), "new").read_text() == "new"


def test_writers_side_by_side_lose_no_line():
    files = [Path(f"plot-{i}") for i in range(200)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda file: write_text(file, file.name), files))
    remove_written(Path())
    assert listing() == [RECORD]


def test_only_unchanged_derived_files_are_removed():
    for name in ("table.txt", "table.csv", "plot-a.pdf", "plot-b.pdf", "export.csv"):
        write_text(Path(name), "ours")
    shutil.copy("plot-a.pdf", "plot-final-edited.pdf")
    users("table.txt")
    Path("plot-b.pdf").chmod(0o444)
    remove_written(Path())
    kept = {RECORD, "table.txt", "plot-b.pdf", "plot-final-edited.pdf", "export.csv"}
    assert set(listing()) == kept


ACTIONS = st.tuples(
    st.sampled_from(["jhmc", "user", "remove", "damage"]),
    st.sampled_from(["plot-a", "plot-b", "plot-a  plot-b"]),
    st.integers(0, 200),
)


@given(st.lists(ACTIONS, max_size=12))
def test_no_order_of_events_loses_what_a_user_wrote(actions):
    with TemporaryDirectory() as name:
        folder, mine = Path(name), {}
        for action, file, number in actions:
            if action == "user":
                mine[file] = users(folder / file, f"mine {number}").read_text()
            elif action == "remove":
                remove_written(folder)
            elif action == "damage" and (folder / RECORD).exists():
                (folder / RECORD).write_bytes((folder / RECORD).read_bytes()[:number] + b"\xff")
            elif action == "jhmc":
                try:
                    write_text(folder / file, f"ours {number}")
                except InputError:
                    assert (folder / file).exists()
            assert {file: (folder / file).read_text() for file in mine} == mine


def test_a_read_only_file_is_overwritten_where_the_system_refuses_to_replace_one(monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.exists() and not target.stat().st_mode & 0o200:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    file = users("a.csv")
    file.chmod(0o444)
    write_text(file, "new", overwrite=True)
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o444)


def test_a_users_files_in_a_run_neither_go_nor_block_it(caplog):
    run = jhmc.simulate(config(horizons=[1, 2], paths=20), "run")
    mine = [users("run/table.txt"), users("run/plot-histogram-T1.png")]
    jhmc.write_outputs(run)
    assert [file.read_text() for file in mine] == ["mine", "mine"]
    assert caplog.text.count("may be out of date") == 2
    assert "--overwrite" not in caplog.text  # which would delete the run
    assert Path("run/table.csv").exists()
    assert Path("run/plot-histogram-T2.png").exists()


@pytest.mark.parametrize("name", ["prices.csv", "mine.png"])
def test_paths_are_written_under_the_rule(name):
    paths = jhmc.sample_paths(config())
    with pytest.raises(InputError, match="overwrite=True"):
        jhmc.write_paths(paths, users(name))
    assert Path(name).read_text() == "mine"
    jhmc.write_paths(paths, name, overwrite=True)
    jhmc.write_paths(jhmc.sample_paths(config(seed=2)), name)
    assert listing() == [RECORD, name]


def test_init_follows_no_link_and_copies_python_examples(monkeypatch):
    for name in ("a.yaml", "b.yaml", "mine.py"):
        users(f"shipped/{name}")
    monkeypatch.setattr("jhmc.config.shipped._FOLDER", Path("shipped"))
    Path("a.yaml").symlink_to("elsewhere")
    assert jhmc.init(".") == [Path("b.yaml"), Path("mine.py")]
    assert not Path("elsewhere").exists()


def test_the_commands_keep_a_users_files_and_run_twice(jhmc_cli):
    users("study.yaml", json.dumps(config(PAPER, paths=20)))
    simulate = ["simulate", "study.yaml", "--out", "run", "--overwrite"]
    assert jhmc_cli(*simulate)[0] == jhmc_cli("plot", "run", "--format", "pdf")[0] == 0
    shutil.copy("run/plot-histogram-T1.pdf", "run/plot-final-edited.pdf")
    assert jhmc_cli(*simulate, "--set", "horizons=2")[0] == 0
    plots = {path.name for path in Path("run").glob("plot-*")}
    assert plots == {"plot-final-edited.pdf", "plot-histogram-T2.png"}

    for command in (["export", "run"], ["paths", "study.yaml"]):
        status, _, error = jhmc_cli(*command, "--out", prices := users("prices.csv"))
        assert (status, "--overwrite" in error, prices.read_text()) == (2, True, "mine")
        assert jhmc_cli(*command, "--out", prices, "--overwrite")[0] == 0
        assert jhmc_cli(*command, "--out", prices)[0] == 0
    Path("link.csv").symlink_to("study.yaml")
    status, _, error = jhmc_cli("paths", "study.yaml", "--out", "link.csv", "--overwrite")
    assert (status, "is an input" in error) == (2, True)
