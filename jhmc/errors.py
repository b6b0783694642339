"""The two ways that jhmc stops. Every message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

RESUME = "The finished paths are kept: run it again to resume, without --overwrite"


class InputError(ValueError):
    """Bad input, refused before anything is written. The command line exits with 2."""


class RunError(RuntimeError):
    """Valid work that could not be finished. The command line exits with 1."""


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
