"""The `jhmc` command: its subcommands, and errors as messages and exit statuses."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from jhmc import __version__
from jhmc.cli import estimate, reports, runs, terminal
from jhmc.errors import InputError, RunError, command_line
from jhmc.plugins.crashes import supervise
from jhmc.runner.threads import ONE_THREAD

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for _command in (
    runs.reproduce,
    runs.simulate,
    reports.table,
    reports.plot,
    reports.export,
    runs.paths,
    estimate.estimate,
    runs.check,
    runs.init,
):
    app.command()(_command)


def _version(asked: bool) -> None:
    if asked:
        print(f"jhmc {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Monte Carlo experiments on the drift MLE of a jump-type Heston model (arXiv:1509.08869)."""


def _tune_process() -> None:
    # jhmc's matrices are tiny, and idle BLAS threads would spin on the workers' cores.
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    # Scanning the libraries' objects for garbage, on import and on exit, costs a fifth of a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 when done, 1 if a check or run failed, 2 on bad input, 130 if interrupted."""
    if arguments is None:
        _tune_process()
    with terminal.attached(), command_line():
        try:
            if arguments is None and any(word.startswith("--plugin") for word in sys.argv):
                supervise()
            app(arguments, prog_name="jhmc")
        except (InputError, RunError) as error:
            if error.__cause__:  # jhmc gives a cause only where it is in a user's own code
                terminal.show_traceback(error.__cause__)
            terminal.say(f"Error: {error}")
            sys.exit(2 if isinstance(error, InputError) else 1)
        except OSError as error:
            terminal.say(f"Error: {error.filename or 'cannot write'}: {error.strerror or error}")
            wrong_path = (
                FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError
            )
            sys.exit(2 if isinstance(error, wrong_path | PermissionError) else 1)
