"""The two ways that jhmc stops. Every message names the cause and the remedy."""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

RESUME = "The finished paths are kept: run it again to resume, without --overwrite"


# Messages are written with the command line's flags. In Python, most have a keyword of the same
# name, and these are the others.
_IN_PYTHON = {
    "--plugin FILE": "jhmc.load_plugin(file)",
    "--plugin": "plug-in",
    "--dry-run": "jhmc.dry_run",
    "--update": "jhmc.save_reference",
    "--config": "jhmc.write_study_config",
    "--states": "jhmc.write_states",
    "--plot": "jhmc.plot_estimate",
    "--set KEY=VALUE": "overrides={KEY: VALUE}",
    "--set": "`overrides`",
    "--parameters": "`fix`",
    "--from": "`start`",
    "--to": "`end`",
    "--month-first": "day_first=False",
}
_SWITCHES = {
    "overwrite",
    "log",
    "percent",
    "price_only",
    "day_first",
    "trust_units",
    "statistical",
    "raw_caption",
}
_ARGUMENT = r"""(?:'[^']*'|"'")+|[\w@%+=:,./-]*[\w@%+=/-]"""  # as shlex.quote writes one
_FLAG = re.compile(
    rf"(?<![^\s(`])(?:(?P<redo>--redo (?:{_ARGUMENT})(?: --redo (?:{_ARGUMENT}))*)"
    r"|`?(?P<flag>--[a-z]+(?:-[a-z]+)*)(?: (?P<value>[A-Z]+(?:=[A-Z]+)?)\b)?`?(?![\w=/-]|\.\w))"
)

_on_command_line = False


class _Stop(Exception):
    def __str__(self) -> str:
        return advice(super().__str__())


class InputError(_Stop, ValueError):
    """Bad input, refused before anything is written. The command line exits with status 2.

    Its message names the cause and the remedy.
    """


class RunError(_Stop, RuntimeError):
    """Valid work that could not be finished. The command line exits with status 1.

    The paths that were finished are kept, so the same call resumes the study.
    """


@contextmanager
def command_line() -> Iterator[None]:
    """Meanwhile, messages name flags."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def on_command_line() -> bool:
    return _on_command_line


def advice(message: str) -> str:
    """For a caller in Python, the message with each `--flag` as the keyword that does the same."""
    return message if _on_command_line else _FLAG.sub(_as_keyword, message)


def _as_keyword(match: re.Match[str]) -> str:
    if match["redo"]:
        return f"redo={shlex.split(match['redo'])[1::2]!r}"
    flag, value = match["flag"], match["value"]
    if f"{flag} {value}" in _IN_PYTHON:
        return _IN_PYTHON[f"{flag} {value}"]
    if flag in _IN_PYTHON:
        return f"{_IN_PYTHON[flag]} {value}" if value else _IN_PYTHON[flag]
    keyword = flag.removeprefix("--").replace("-", "_")
    if keyword.startswith("no_"):
        return f"{keyword.removeprefix('no_')}=False"
    if keyword in _SWITCHES:
        return f"{keyword}=True"
    return f"{keyword}={value}" if value else f"`{keyword}`"


def require(module: str, extra: str) -> None:
    """Refuse to go on without an optional dependency."""
    if find_spec(module) is None:
        raise InputError(
            f"this needs {module}, from jhmc's `{extra}` extra. "
            f'In the jhmc checkout, run: pip install ".[{extra}]"'
        )


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones."""
    names = list(valid)
    near = get_close_matches(str(name).lower()[:100], names, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}"
    return f"unknown {kind} {str(name)[:100]!r}; {hint}"
