"""YAML as plain data with line numbers.

Every scalar stays text, because YAML 1.1 would read 1e-3 as text, 1:30 as 90 and no as false.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from jhmc.errors import InputError
from jhmc.text import decode

MAX_BYTES = 1_000_000
MAX_DEPTH = 10
MAX_VALUES = 100_000  # counted after aliases are expanded

Key = tuple[str, ...]

_TEXT, _NULL, _MERGE = (f"tag:yaml.org,2002:{name}" for name in ("str", "null", "merge"))
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("float", "int", "str", "seq", "map")}
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_TOO_MANY = f"a config may have at most {MAX_VALUES:,} values"

# Not every build of PyYAML has the C loader, which is faster and takes tabs between words.
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _TextLoader(_SafeLoader):  # type: ignore[misc]
    """It knows null and `<<`, and takes every other scalar as text."""

    yaml_implicit_resolvers: Any = {  # noqa: RUF012
        None: [(_NULL, re.compile(r"(~|null|Null|NULL|)\Z")), (_MERGE, re.compile(r"<<\Z"))]
    }


class _RefusalError(Exception):
    def __init__(self, at: Any, message: str) -> None:
        super().__init__(f"{_line(at)}: {message}")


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
        _check_events(source)
        documents = [node for node in yaml.compose_all(source, _TextLoader) if node.tag != _NULL]
        if not documents:
            return None, {}
        if len(documents) > 1:
            raise _RefusalError(documents[1], "a second document; keep one study in a file")
        lines = _index(documents[0])
        return _TextLoader("").construct_document(documents[0]), lines
    except _RefusalError as error:
        raise InputError(f"{name}:{error}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{name}:{_explain(error, source)}") from None
    except RecursionError:  # merges of merges
        raise InputError(f"{name}: {_TOO_DEEP}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{name}: has characters that are not text; save it as UTF-8") from None


def _explain(error: yaml.MarkedYAMLError, source: str) -> str:
    index = error.problem_mark.line if error.problem_mark else 0
    text = "".join(source.splitlines()[index : index + 1]).strip()[:60]
    remedy = "Indent with spaces, not tabs, close every bracket, and put a space after each colon"
    if isinstance(error, yaml.composer.ComposerError | yaml.constructor.ConstructorError):
        remedy = "Give each &anchor its own name, above its *alias, and merge only mappings"
    elif text.startswith("```"):
        remedy = "Delete the lines of backticks, which are Markdown's"
    where = f", in {text!r}" if text else ""
    return f"{index + 1}: not valid YAML: {error.problem}{where}. {remedy}"


def _check_events(source: str) -> None:
    """Before anything is built: deep nesting would overflow the C loader's stack."""
    depth = count = 0
    for event in yaml.parse(source, _TextLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        count += isinstance(event, yaml.NodeEvent)
        if depth > MAX_DEPTH:
            raise _RefusalError(event, _TOO_DEEP)
        if count > 2 * MAX_VALUES:  # a value may have a key
            raise _RefusalError(event, _TOO_MANY)
        if getattr(event, "tag", None) not in (None, *_PLAIN_TAGS):
            raise _RefusalError(event, "a config takes no tags; write the plain value")


def _index(document: yaml.Node) -> dict[Key, int]:
    """The line of each key. It follows aliases, which can make a short file huge or endless."""
    lines: dict[Key, int] = {}
    too_deep = None
    waiting: list[tuple[yaml.Node, Key]] = [(document, ())]
    count = 1
    while waiting:
        node, key = waiting.pop()
        if len(key) > MAX_DEPTH:
            too_deep, key = node, key[:MAX_DEPTH]
        children = []
        if isinstance(node, yaml.MappingNode):
            for name, line in _keys(node, key).items():
                lines.setdefault((*key, name), line)  # its own keys come before merged ones
            children = [(v, key if k.tag == _MERGE else (*key, k.value)) for k, v in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = [(item, (*key, str(i))) for i, item in enumerate(node.value)]
        elif node.tag != _NULL:
            node.tag = _TEXT  # also after !!float
        if (count := count + len(children)) > MAX_VALUES:
            raise _RefusalError(node, _TOO_MANY)
        waiting += reversed(children)
    if too_deep:
        raise _RefusalError(too_deep, _TOO_DEEP)
    return lines


def _keys(mapping: yaml.MappingNode, parent: Key) -> dict[str, int]:
    """With their lines. Of two that are the same, PyYAML would silently keep the last."""
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _RefusalError(key, "a key must be a plain name; put it in quotes")
        if key.value in lines:
            dotted = ".".join((*parent, key.value))
            raise _RefusalError(key, f"{dotted!r} is on line {lines[key.value]} too; keep one")
        lines[key.value] = _line(key)
        if key.tag != _MERGE:
            key.tag = _TEXT  # a method may be called null
    return lines


def _line(at: Any) -> int:
    return at.start_mark.line + 1
