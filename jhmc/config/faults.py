"""From a fault in a config to a message that names its file, its line, its key and its cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from jhmc.config.keys import split
from jhmc.config.study import Value, describe
from jhmc.config.yaml_file import Key
from jhmc.errors import InputError
from jhmc.model.fields import KeyProblem


@dataclass(frozen=True)
class ConfigSource:
    """Where each key of a config came from."""

    source: str
    lines: dict[Key, int]
    overridden: set[Key] = field(default_factory=set)

    def error(self, problem: KeyProblem, values: Mapping[str, Value]) -> InputError:
        """`values` are the swept values of the cell that has the problem."""
        key = problem.key
        parents = [key[:n] for n in range(len(key), 0, -1)]
        swept = [("sweep", name) for name in values if split(name)[: len(key)] == key]
        lines = [self.lines[k] for k in (*swept, *parents) if k in self.lines]
        place = f":{lines[0]}" if lines else ""
        if self.overridden.intersection(parents):
            place = " with --set"
        cell = f" (where {describe(values)})" if values else ""
        dotted = ".".join(key)
        label = dotted if dotted.isprintable() and len(dotted) < 200 else repr(dotted[:200])
        return InputError(f"{self.source}{place}: {label}: {problem}{cell}")


def first_problem(error: ValidationError) -> KeyProblem:
    """Pydantic's first complaint, in a config's own terms."""
    first = error.errors()[0]
    key, cause = tuple(map(str, first["loc"])), first.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        return KeyProblem((*key, *cause.key), str(cause))
    if first["type"] == "missing":
        return KeyProblem(key, "missing; add it")
    if first["type"] in ("model_type", "dict_type"):
        return KeyProblem(key, "expected keys with values, indented below it or as {key: value}")
    if first["type"] in ("bool_parsing", "bool_type"):
        return KeyProblem(key, "expected true or false")
    if first["type"] == "invalid-json-value":
        kinds = "a number, text, true or false, or a list or mapping of those"
        return KeyProblem(key[:4], f"an option is {kinds}")
    if cause:
        return KeyProblem(key, str(cause))
    message = first["msg"].replace("Input should", "must").replace("Tuple", "the list")
    if isinstance(first["input"], str | float | int):
        message += f", not {first['input']!r:.60}"
    return KeyProblem(key, message)
