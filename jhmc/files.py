"""The one rule for every file that jhmc writes or deletes.

jhmc replaces or deletes only what it wrote itself, if that is unchanged and not read-only. Any
other file is refused without `overwrite`, and an input always is. A symbolic link stays a link,
a mode stays, and a crash or a full disk never leaves half a file.

What jhmc wrote is listed in a hidden record in each folder, which moves with the folder. Lines are
only ever appended, so writers need no lock, and a line that is lost can only cause a refusal.
"""

import filecmp
import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jhmc.errors import InputError

RECORD = ".jhmc-written"  # a line for each file: its SHA-256, two spaces and its name
UNFINISHED = ".unfinished-"
DERIVED = ("table.*", "plot-*")  # what is made from a run, and goes with it

Inputs = Iterable[str | os.PathLike[str]]  # files, or folders whose every file is an input

_REMEDY = ". Move it, write elsewhere, or replace it with --overwrite"


class NotOursError(InputError):
    """A file that only `overwrite` may replace."""

    @property
    def cause(self) -> str:
        return str(self.args[0]).removesuffix(_REMEDY)


def check_output(path: Path, overwrite: bool = False, inputs: Inputs = ()) -> None:
    """Refuse now what `replacing` would, so that no work is wasted and no other file written."""
    _check_place(path, inputs)
    if not overwrite:
        _check_replaceable(path)


@contextmanager
def replacing(path: Path, overwrite: bool = False, inputs: Inputs = ()) -> Iterator[Path]:
    """As `atomically`, under the rule. Writing the bytes that are there already is no change."""
    _check_place(path, inputs)
    file = _followed(path)
    with atomically(path) as temporary:
        yield temporary
        if not overwrite and file.exists() and not filecmp.cmp(file, temporary, shallow=False):
            _check_replaceable(path)
        _record(file, _checksum(temporary))  # first, so that a crash leaves either version known


def write_text(path: Path, text: str, overwrite: bool = False, inputs: Inputs = ()) -> Path:
    with replacing(path, overwrite, inputs) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace", newline="\n")
    return path


def copy_file(source: Path, path: Path, overwrite: bool = False, inputs: Inputs = ()) -> Path:
    with replacing(path, overwrite, inputs) as temporary:
        shutil.copyfile(source, temporary)
    return path


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` on success.

    It replaces whatever is there, so by itself it is only for a run's own files, or a new one.
    """
    file = _followed(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    temporary = file.with_name(f"{UNFINISHED}{secrets.token_hex(6)}{path.suffix}")
    try:
        temporary.touch(0o600 if file.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # the name the user knows
    try:
        yield temporary
        with suppress(FileNotFoundError, PermissionError):  # some file systems have no modes
            shutil.copymode(file, temporary)
        _replace(file, temporary)
    finally:
        with suppress(OSError):
            temporary.chmod(0o600)  # Windows deletes no read-only file
        temporary.unlink(missing_ok=True)


def remove_written(folder: Path, patterns: Iterable[str] = DERIVED) -> None:
    """Delete those of the matching files that jhmc wrote, and that are unchanged."""
    for file in [file for pattern in patterns for file in folder.glob(pattern)]:
        if file.is_file() and not (file.is_symlink() or _read_only(file)) and _written(file):
            file.unlink()


def _replace(file: Path, temporary: Path) -> None:
    try:
        temporary.replace(file)
    except PermissionError:
        if not (file.exists() and _read_only(file)):
            raise
        mode = file.stat().st_mode  # Windows replaces no read-only file
        file.chmod(mode | stat.S_IWUSR)
        try:
            temporary.replace(file)
        finally:
            file.chmod(mode)


def _check_place(path: Path, inputs: Inputs) -> None:
    """What not even `overwrite` allows."""
    file = _followed(path)
    try:
        mode = file.stat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device or a pipe"
        raise InputError(f"{path}: is {kind}; name a file")
    places = (file, *file.parents)
    for source in map(Path, inputs):
        if source.exists() and any(source.samefile(place) for place in places):
            raise InputError(f"{path}: is an input, which jhmc never replaces; choose another name")


def _check_replaceable(path: Path) -> None:
    file = _followed(path)
    if not file.exists():
        return
    if _read_only(file):
        why = "is read-only"
    elif not file.stat().st_size or _written(file):
        return
    elif _named(file):
        why = "has changed since jhmc wrote it"
    else:
        why = "exists, and jhmc has no record of writing it"
    raise NotOursError(f"{path}: {why}{_REMEDY}")


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read_only(file: Path) -> bool:
    return not file.stat().st_mode & stat.S_IWUSR


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _line(file: Path, checksum: str) -> bytes:
    return os.fsencode(f"{checksum}  {file.name}\n")


def _lines(folder: Path) -> bytes:
    try:
        return (folder / RECORD).read_bytes()
    except OSError:
        return b""


def _named(file: Path) -> bool:
    return _line(file, "") in _lines(file.parent)


def _written(file: Path) -> bool:
    return _named(file) and _line(file, _checksum(file)) in _lines(file.parent)


def _record(file: Path, checksum: str) -> None:
    line = _line(file, checksum)
    if line not in _lines(file.parent):
        # In a shared folder the record may be another user's. The file is still worth having.
        with suppress(PermissionError), (file.parent / RECORD).open("ab") as record:
            record.write(line)
