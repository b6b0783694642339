"""YAML as plain data with line numbers.

Every scalar stays text, because YAML 1.1 would read 1e-3 as text, 1:30 as 90 and no as false.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from jhmc.errors import InputError
from jhmc.text import decode

MAX_BYTES = 1_000_000
MAX_DEPTH = 10
MAX_VALUES = 100_000  # counted after aliases are expanded

Key = tuple[str, ...]

_NULLS = ("", "~", "null", "Null", "NULL")


def read_file(path: Path) -> tuple[Any, dict[Key, int]]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a config may have at most {MAX_BYTES:,} bytes")
    # Text pasted from a web page or a PDF has no-break spaces, which look like any other.
    return read_yaml(decode(content).replace("\N{NO-BREAK SPACE}", " "), str(path))


def read_yaml(source: str, name: str) -> tuple[Any, dict[Key, int]]:
    """The document, and the line of each key. `name` stands for the source in messages."""
    try:
        builder = _Builder(yaml.parse(source, Loader=yaml.CBaseLoader), name)
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{name}{line}: not valid YAML: {error.problem}. Indent with spaces, not tabs, "
            "close every bracket, and put a space after each colon"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{name}: has characters that are not text; save it as UTF-8") from None


class _Builder:
    def __init__(self, events: Iterator[Any], name: str) -> None:
        self.events, self.name = events, name
        self.lines: dict[Key, int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if found is not None and value is not None:
                    raise self._error(event, "a second document; keep one study in a file")
                found = value if found is None else found
        return found

    def _value(self, event: Any, key: Key) -> Any:
        if len(key) > MAX_DEPTH:
            raise self._error(event, f"nested more than {MAX_DEPTH} levels deep")
        before, value, size = self.count, None, 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._error(event, f"*{event.anchor} refers to no anchor above it")
            value, size = self.anchors[str(event.anchor)]
        self.count += size
        if self.count > MAX_VALUES:
            raise self._error(event, f"a config may have at most {MAX_VALUES:,} values")
        if isinstance(event, yaml.AliasEvent):
            return value
        if event.tag and not event.tag.endswith((":float", ":int", ":str", ":seq", ":map")):
            raise self._error(event, "a config takes no tags; write the plain value")
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*key, str(i))) for i, item in enumerate(self._items())]
        else:
            value = self._mapping(key)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def _mapping(self, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._items():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be a plain name; put it in quotes")
            here = (*key, event.value)
            if event.value in own:
                first = self.lines[here]
                raise self._error(event, f"{'.'.join(here)!r} is on line {first} too; keep one")
            self.lines[here] = _line(event)
            own[event.value] = self._value(next(self.events), here)
        merged = own.pop("<<") if isinstance(own.get("<<"), dict) else {}
        return merged | own

    def _items(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self.name}:{_line(event)}: {message}")


def _line(event: Any) -> int:
    return event.start_mark.line + 1
