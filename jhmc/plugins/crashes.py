"""Naming the user's function that ends a process, by a segfault or a call of `exit` from C.

No handler in that process survives it. So the process keeps a note of what it is calling, in
memory that it shares with its parent, and the parent reads the note once the process is gone.
"""

import atexit
import faulthandler
import mmap
import os
import signal
import sys
import threading
from pathlib import Path

from jhmc.errors import RESUME, RunError

KILLED = -9  # the exit code after SIGKILL

_NOTE_BYTES = 400
_FINISHED = "finished"

_note = mmap.mmap(-1, _NOTE_BYTES)  # shared with a parent that forks


def note_of(activity: str) -> bytes:
    return activity.encode(errors="replace")[:_NOTE_BYTES].ljust(_NOTE_BYTES, b"\0")


IDLE = note_of("")


def write_note(note: bytes) -> None:
    _note[:] = note


def keep_notes_in(folder: str) -> None:
    """For a worker, which shares no memory with its parent but through a file."""
    global _note
    file = Path(folder, str(os.getpid()))
    file.write_bytes(IDLE)
    with file.open("r+b") as opened:
        _note = mmap.mmap(opened.fileno(), _NOTE_BYTES)


def worker_note(folder: str, pid: int | None) -> bytes:
    file = Path(folder, str(pid))
    return file.read_bytes() if file.exists() else IDLE


def crash(who: str, exit_code: int, note: bytes) -> RunError:
    """`exit_code` is negative for a signal, as in `subprocess`."""
    activity = note.rstrip(b"\0").decode(errors="replace")
    during = f" while it ran {activity}" if activity else ""
    if exit_code == KILLED:
        return RunError(f"{who} was killed{during}, perhaps for lack of memory. {RESUME}")
    how = f"exited with status {exit_code}"
    if exit_code < 0:
        how = f"crashed ({signal.strsignal(-exit_code)})"
    remedy = "To fail one path, a function raises an exception. Any finished paths are kept"
    return RunError(f"{who} {how}{during}. {remedy}")


def supervise() -> None:
    """Return in a forked child, which does the command's work. The parent only waits for it.

    The parent exits as the child does, or raises RunError if the child did not end in order.
    Call it before any thread is started. Without `fork`, as on Windows, it does nothing.
    """
    if not hasattr(os, "fork"):
        return
    parent_gone, parent_alive = os.pipe()
    if child := os.fork():
        # Ctrl-C reaches both processes, and `kill -INT` only this one. The child must get it once.
        signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGUSR1))
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if _note[:] == note_of(_FINISHED) and exit_code >= 0:
            os._exit(exit_code)
        raise crash("the process", exit_code, _note[:])
    os.close(parent_alive)
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=_die_with_parent, args=(parent_gone,), daemon=True).start()
    atexit.register(write_note, note_of(_FINISHED))
    faulthandler.enable()  # it shows the user's line
    # What compiled code or a subprocess prints stays out of the results, too.
    sys.stdout = open(os.dup(1), "w", encoding="utf-8", errors="replace")  # noqa: SIM115, PTH123
    os.dup2(2, 1)


def _die_with_parent(parent_gone: int) -> None:
    os.read(parent_gone, 1)  # returns when the pipe's other end is closed, even by SIGKILL
    os._exit(1)
