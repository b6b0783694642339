"""Standard error: notes and progress. Results go to standard output, with a plain `print`."""

import io
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

import typer

from jhmc.errors import RESUME
from jhmc.text import printable, wrap


def say(message: str) -> None:
    """Never as markup, and with no control character that a user's text could hold."""
    line = printable(message)
    try:
        print(wrap(line) if sys.stderr.isatty() else line, file=sys.stderr)
    except OSError:  # nobody reads the notes, but the results may still be wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def show_traceback(error: BaseException) -> None:
    text = "".join(traceback.format_exception(error))
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text), file=sys.stderr)


def _nowhere() -> TextIO:
    stream = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    os.set_inheritable(stream.fileno(), True)  # for worker processes
    return stream


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def attached() -> Iterator[None]:
    """Show what the library logs."""
    # A closed stream is None, and its descriptor would go to the next file that is opened.
    sys.stdout = sys.stdout or _nowhere()
    sys.stderr = sys.stderr or _nowhere()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would redirect θ to a legacy code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    log, handler = logging.getLogger("jhmc"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def progress_bar(resumable: bool = True) -> Iterator[Callable[[float], None]]:
    """A bar with the time left, shown on a terminal only."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "left",
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=600,
    )
    task = bar.add_task("", total=1)
    try:
        with bar if sys.stderr.isatty() else nullcontext():
            yield lambda share: bar.update(task, completed=share)
    except KeyboardInterrupt:
        say(f"Interrupted. {RESUME}." if resumable else "Interrupted.")
        raise typer.Exit(130) from None
