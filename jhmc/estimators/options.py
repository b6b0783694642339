"""A method's options, checked against its function's keywords and read as Python values."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from jhmc.errors import unknown
from jhmc.estimators.contract import PATH, RNG, Estimator, has_parameter
from jhmc.estimators.observer import ObserverFunction
from jhmc.model.fields import KeyProblem, number


def takes_rng(estimator: Estimator) -> bool:
    return has_parameter(estimator.function, RNG)


def read_options(estimator: Estimator, options: Mapping[str, Any]) -> dict[str, Any]:
    """Raises KeyProblem, with a key of the method, if the function cannot be called with them."""
    keys = "estimator", "options"
    return _read(estimator.name, estimator.function, ("x", "known"), options, *keys)


def read_observer_options(observer: ObserverFunction, options: Mapping[str, Any]) -> dict[str, Any]:
    """As `read_options`."""
    return _read(observer.name, observer.function, (PATH,), options, "observe", "observer_options")


def _read(
    name: str,
    function: Callable[..., Any],
    positional: tuple[str, ...],
    options: Mapping[str, Any],
    function_key: str,
    options_key: str,
) -> dict[str, Any]:
    signature = inspect.signature(function)
    keywords = dict(list(signature.parameters.items())[len(positional) :])
    filled = dict.fromkeys(keywords.keys() & {RNG, PATH})
    takes_any = any(p.kind is p.VAR_KEYWORD for p in keywords.values())
    valid = [keyword for keyword in keywords if keyword not in filled]
    for option in options:
        if option in filled:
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
