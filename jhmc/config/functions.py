"""The estimators and observers that a study's methods name."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from jhmc.config.method import Method
from jhmc.estimators import registry
from jhmc.estimators.contract import Estimator
from jhmc.estimators.observer import ObserverFunction
from jhmc.estimators.options import read_observer_options, read_options
from jhmc.model.fields import KeyProblem
from jhmc.sampling.observers import OBSERVERS

Named = TypeVar("Named", Estimator, ObserverFunction)


@dataclass(frozen=True)
class Functions:
    """By the names that the methods use. The built-in observers are not among them."""

    estimators: dict[str, Estimator] = field(default_factory=dict)
    observers: dict[str, ObserverFunction] = field(default_factory=dict)

    def add(self, key: str, function: Callable[..., Any]) -> str:
        """The name for a function that a mapping gives as its `estimator` or its `observe`."""
        if key == "estimator":
            return _add(registry.as_estimator(function), self.estimators)
        return _add(registry.as_observer(function), self.observers)

    def estimator(self, name: str) -> Estimator:
        return _find("estimator", name, self.estimators, registry.find)

    def observer(self, name: str) -> ObserverFunction | None:
        """None for a built-in one."""
        if name in OBSERVERS:
            return None
        return _find("observe", name, self.observers, registry.find_observer)

    def with_options_read(self, method: Method) -> Method:
        """The method with its options as Python values, if its functions take them."""
        options = {"options": read_options(self.estimator(method.estimator), method.options or {})}
        if observer := self.observer(method.observe):
            written = method.observer_options or {}
            options["observer_options"] = read_observer_options(observer, written)
        return method.model_copy(update={key: values or None for key, values in options.items()})


def _find(key: str, name: str, known: dict[str, Named], look_up: Callable[[str], Named]) -> Named:
    if name not in known:
        try:
            known[name] = look_up(name)
        except LookupError as error:
            raise KeyProblem(key, str(error)) from None
    return known[name]


def _add(new: Named, known: dict[str, Named]) -> str:
    """Two lambdas have the same name, and must not be taken for one function."""
    name, copies = new.name, 1
    while name in known and known[name].function is not new.function:
        copies += 1
        name = f"{new.name}_{copies}"
    known[name] = replace(new, name=name)
    return name
