"""A method's options, checked against its function's keywords and read as Python values."""

import inspect
from collections.abc import Mapping
from typing import Any

from jhmc.errors import unknown
from jhmc.estimators.contract import PATH, RNG, Estimator
from jhmc.estimators.observer import ObserverFunction
from jhmc.model.fields import KeyProblem, number


def read_options(estimator: Estimator, options: Mapping[str, Any]) -> dict[str, Any]:
    """Raises KeyProblem, with a key of the method, if the function cannot be called with them."""
    filled = {RNG, PATH} if estimator.oracle else {RNG}
    return _read(estimator, ("x", "known"), filled, options, ("estimator", "options"))


def read_observer_options(observer: ObserverFunction, options: Mapping[str, Any]) -> dict[str, Any]:
    """As `read_options`."""
    return _read(observer, (PATH,), {RNG}, options, ("observe", "observer_options"))


def _read(
    named: Estimator | ObserverFunction,
    positional: tuple[str, ...],
    filled_by_jhmc: set[str],
    options: Mapping[str, Any],
    keys: tuple[str, str],
) -> dict[str, Any]:
    name, (function_key, options_key) = named.name, keys
    signature = inspect.signature(named.function)
    keywords = dict(list(signature.parameters.items())[len(positional) :])
    filled = dict.fromkeys(keywords.keys() & filled_by_jhmc)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in keywords.values())
    valid = [keyword for keyword in keywords if keyword not in filled]
    for option in options:
        if option in filled_by_jhmc:
            why = f"jhmc itself fills a parameter named {option}; give the option another name"
            raise KeyProblem((options_key, option), why)
        if not (takes_any or option in valid):
            why = unknown("option", option, valid) if valid else f"{name} takes no options"
            raise KeyProblem((options_key, option), why)
    try:
        signature.bind(*positional, **options, **filled)
    except TypeError as error:
        call = f"({', '.join(positional)}, **{options_key})"
        raise KeyProblem(function_key, f"{name} is called with {call}, and: {error}") from None
    return {key: _value(value, _wants_text(keywords.get(key))) for key, value in options.items()}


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
