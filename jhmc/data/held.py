"""The parameters that the command line holds: `--parameters FIT.json` and `--fix NAME=VALUE`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jhmc.errors import InputError
from jhmc.model.fields import number
from jhmc.model.parameters import PARAMETERS
from jhmc.text import decode, printable

MAX_BYTES = 20_000_000  # an answer with a gap for each of 200,000 rows is smaller
_REMEDY = "write one with jhmc estimate FILE --format json > FIT.json"


def held_parameters(file: Path | None, assignments: Iterable[str]) -> dict[str, float]:
    """Those of the file, with the assignments laid over them. The fit checks names and ranges."""
    fixed: dict[str, float] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        where = f"--fix {printable(assignment)[:60]}"
        if not (name and equals):
            raise InputError(f"{where}: write NAME=VALUE, such as rho=-0.7")
        if "=" in text:
            raise InputError(f"{where}: give --fix once for each parameter")
        value = _number(text, where)
        if fixed.setdefault(name, value) != value:
            raise InputError(f"{where}: it is also held at {fixed[name]:g}; give one value")
    return (read_parameters(file.expanduser()) if file else {}) | fixed


def read_parameters(path: Path) -> dict[str, float]:
    """From the JSON of `jhmc estimate`, or from one object of names and values."""
    file = printable(path)
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_BYTES:,} bytes")
        document = json.loads(decode(content), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}; {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot read {file} as JSON: {error}; {_REMEDY}") from None

    if isinstance(document, dict) and document.keys() & {"parameters", "estimates"}:
        document = document.get("parameters")
    if not isinstance(document, dict) or not document:
        raise InputError(f"{file} has no `parameters`; {_REMEDY}")
    if lacking := [name for name in PARAMETERS if name not in document]:
        raise InputError(
            f"{file} lacks {', '.join(lacking)}; give a whole model, or hold a part with --fix"
        )
    return {name: _number(x, f"{file}, {printable(name)[:40]}") for name, x in document.items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"{key[:40]!r} is there twice")
        mapping[key] = value
    return mapping


def _number(value: object, where: str) -> float:
    try:
        return float(number(value))
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None
