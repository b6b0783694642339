"""A method's `options`, checked against its estimator's keywords and read as Python values."""

import inspect
from collections.abc import Mapping
from typing import Any

from jhmc.errors import unknown
from jhmc.estimators.contract import Estimator
from jhmc.model.fields import KeyProblem, number

RNG = "rng"  # the keyword that jhmc itself fills


def takes_rng(estimator: Estimator) -> bool:
    return RNG in inspect.signature(estimator.function).parameters


def read_options(estimator: Estimator, options: Mapping[str, Any]) -> dict[str, Any]:
    signature = inspect.signature(estimator.function)
    keywords = dict(list(signature.parameters.items())[2:])
    takes_any = any(p.kind is p.VAR_KEYWORD for p in keywords.values())
    valid = [name for name in keywords if name != RNG]
    for name in options:
        if name == RNG or not (takes_any or name in valid):
            why = unknown("option", name, valid) if valid else f"{estimator.name} takes no options"
            raise KeyProblem(("options", name), why)
    try:
        signature.bind("x", "known", **options, **({RNG: None} if takes_rng(estimator) else {}))
    except TypeError as error:
        raise KeyProblem(
            "estimator", f"{estimator.name} is called with (x, known, **options), and: {error}"
        ) from None
    return {name: _value(value, _wants_text(keywords.get(name))) for name, value in options.items()}


def _wants_text(keyword: inspect.Parameter | None) -> bool:
    return keyword is not None and (
        isinstance(keyword.default, str) or keyword.annotation in (str, "str")
    )


def _value(value: Any, wants_text: bool) -> Any:
    """A config's scalars are all text, which is what a function least often wants."""
    if isinstance(value, dict):
        return {key: _value(inner, False) for key, inner in value.items()}
    if isinstance(value, list):
        return [_value(inner, wants_text) for inner in value]
    if wants_text or not isinstance(value, str):
        return value
    if value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    try:
        return number(value) if any(c.isdigit() for c in value) else value
    except ValueError:
        return value


# As text, "no" and "off" would be true.
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off"), False
)
