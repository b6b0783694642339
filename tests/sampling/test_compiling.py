"""Compiled code runs whatever the state of numba's cache."""

import importlib
import sys
import tempfile
from pathlib import Path

import numba
import pytest

from jhmc import compiling


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Compile a small kernel as a new process would."""
    Path("small_helper.py").write_text("def factor():\n    return 2\n")
    Path("small_kernel.py").write_text(
        "from small_helper import factor\ndef kernel(x):\n    return factor() * x\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def compile_again():
        compiling._source.cache_clear()
        module = importlib.import_module("small_kernel")
        kernel = compiling.compiled(module.kernel, [module.factor])
        result = kernel(21)
        del sys.modules["small_kernel"], sys.modules["small_helper"]
        return result, bool(kernel.stats.cache_hits)

    return compile_again


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_file_is_replaced(fresh, suffix, kept):
    assert fresh() == (42, False)
    (file,) = Path("__pycache__").glob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert fresh() == (42, False)
    assert fresh() == (42, True)


def test_it_runs_where_no_folder_can_be_written(fresh, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # how numba tries each folder
    assert fresh() == fresh() == (42, False)


def test_a_change_in_another_file_is_compiled(fresh):
    assert fresh() == (42, False)
    Path("small_helper.py").write_text("def factor():\n    return 10\n")
    assert fresh() == (210, False)


def test_a_numba_that_does_not_import_is_not_available(tmp_path, monkeypatch):
    assert compiling.available()
    Path("numba.py").write_text("raise OSError('no libllvmlite.so')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "numba")
    assert compiling.installed()
    assert not compiling.available.__wrapped__()
