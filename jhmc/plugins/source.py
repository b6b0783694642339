"""One function's own text, free of comments, docstrings and layout; and the names that it reads."""

import ast
import dis
import linecache
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# Fields of a syntax tree that cannot change a number.
_INERT_FIELDS = {"ctx", "kind", "type_comment", "type_params", "returns", "annotation", "simple"}
# Instructions that come and go with the layout, or with what else is in the file.
_FILLERS = {"NOP", "EXTENDED_ARG", "PUSH_NULL", "NOT_TAKEN"}
_LAMBDA_TAG = "lambda:"


class Import(NamedTuple):
    """An import statement inside a function."""

    module: str
    names: tuple[str, ...]  # empty for `import module`
    level: int  # the leading dots


class Uses(NamedTuple):
    globals: list[tuple[str, ...]]  # each with the attributes read from it, as ("np", "log")
    free: list[tuple[str, ...]]  # likewise, from the functions that enclose it
    imports: list[Import]


def text(code: CodeType) -> str:
    """The same on every Python, wherever the source of the running code can be found.

    With no source, as after `exec`, the instructions stand in for it. Those differ between
    Pythons, which can cause a refusal but never a mix.
    """
    node = definition(code)
    if node is None:
        return repr(_instructions(code))
    # Its decorators and defaults have run already, and are hashed by what they made.
    parameters = copy(node.args)
    parameters.defaults, parameters.kw_defaults = [], []
    return repr([_essence(parameters), _essence(node.body)])


def definition(code: CodeType) -> Definition | None:
    """Its syntax tree. A file may be edited after its import, so a name or a line is no proof."""
    return _definition(code, code.co_filename)  # equal code objects can be of different files


@lru_cache(maxsize=4096)
def _definition(code: CodeType, file: str) -> Definition | None:
    linecache.checkcache(file)
    source = "".join(linecache.getlines(file))
    running = _instructions(code)
    candidates = [pair for pair in _compiled(source) if pair[0].co_name == code.co_name]
    candidates.sort(key=lambda pair: abs(pair[0].co_firstlineno - code.co_firstlineno))
    return next((node for fresh, node in candidates if _instructions(fresh) == running), None)


@lru_cache(maxsize=4096)
def uses(code: CodeType) -> Uses:
    global_chains, free_chains, imports = set(), set(), set()
    for inner in with_nested(code):
        if inner.co_name == "__annotate__":
            continue
        listing = [i for i in dis.get_instructions(inner) if i.opname not in _FILLERS]
        for place, instruction in enumerate(listing):
            operation, name = instruction.opname, instruction.argval
            if operation in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                global_chains.add(_chain(listing, place))
            elif "LOAD" in operation and "DEREF" in operation and name in code.co_freevars:
                free_chains.add(_chain(listing, place))
            elif operation == "IMPORT_NAME":
                level, names = (argument.argval for argument in listing[place - 2 : place])
                imports.add(Import(name, names or (), level))
    return Uses(sorted(global_chains), sorted(free_chains), sorted(imports))


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def _chain(listing: list[dis.Instruction], start: int) -> tuple[str, ...]:
    stop = start + 1
    while listing[stop].opname in ("LOAD_ATTR", "LOAD_METHOD"):
        stop += 1
    return tuple(instruction.argval for instruction in listing[start:stop])


@lru_cache(maxsize=64)
def _compiled(source: str) -> list[tuple[CodeType, Definition]]:
    """Each function of a file or a notebook's cell, compiled afresh, with its syntax tree."""
    try:
        with warnings.catch_warnings(action="ignore"):  # the user saw them on import
            tree, tagged = ast.parse(source), ast.parse(source)
            nodes = _tag_definitions(tree, tagged)
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            module = compile(ast.fix_missing_locations(tagged), "", "exec", flags, True)
    except (SyntaxError, ValueError):
        return []
    return [
        (code, nodes[key])
        for code in with_nested(module)
        for key in ((code.co_name, code.co_firstlineno), *code.co_varnames)
        if key in nodes
    ]


def _tag_definitions(tree: ast.AST, tagged: ast.AST) -> dict[Any, Definition]:
    """A `def` is known by its name and line. Lambdas can share both, so each gets a keyword."""
    nodes: dict[Any, Definition] = {}
    for node, twin in list(zip(ast.walk(tree), ast.walk(tagged), strict=True)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes[node.name, min(part.lineno for part in (node, *node.decorator_list))] = node
        elif isinstance(node, ast.Lambda) and isinstance(twin, ast.Lambda):
            tag = f"{_LAMBDA_TAG}{len(nodes)}"
            twin.args.kwonlyargs.append(ast.arg(tag))
            twin.args.kw_defaults.append(None)
            nodes[tag] = node
    return nodes


def _essence(node: Any) -> Any:
    """A syntax tree as nested lists. Empty fields are left out, since new Pythons add some."""
    if isinstance(node, list):
        return [_essence(item) for item in node if not _says_nothing(item)]
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    fields = {name: value for name, value in ast.iter_fields(node) if name not in _INERT_FIELDS}
    if isinstance(node, ast.JoinedStr):  # some Pythons pad an f-string with empty text
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    parts = [(name, _essence(value)) for name, value in sorted(fields.items())]
    return [type(node).__name__, *(part for part in parts if part[1] not in (None, []))]


def _says_nothing(node: Any) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)


def _instructions(code: CodeType) -> list[Any]:
    """What the code does, with no trace of its lines or of its docstring."""
    bytecode = dis.Bytecode(code)
    steps: list[tuple[str, Any]] = []
    offsets: list[int] = []
    jumps: list[int] = []
    for instruction in bytecode:
        operation, argument = instruction.opname, instruction.argval
        if operation in _FILLERS:
            continue
        if instruction.opcode in dis.hasconst:
            argument = _constant(code.co_consts[instruction.arg or 0])
        elif instruction.opcode in dis.hasjrel:
            jumps.append(len(steps))
        # From Python 3.13, two of these on one line are fused into one instruction.
        if fused := re.findall("(?:LOAD|STORE)_FAST", operation):
            steps += zip(fused, argument if len(fused) > 1 else [argument], strict=True)
        else:
            steps.append((operation.replace("LOAD_METHOD", "LOAD_ATTR"), argument))
        offsets += [instruction.offset] * (len(steps) - len(offsets))
    for place in jumps:
        steps[place] = steps[place][0], bisect_left(offsets, steps[place][1])
    handlers = [
        [bisect_left(offsets, offset) for offset in (entry.start, entry.end, entry.target)]
        for entry in bytecode.exception_entries  # type: ignore[attr-defined]
    ]
    return [code.co_varnames[: code.co_argcount], steps, handlers]


def _constant(value: Any) -> Any:
    if isinstance(value, CodeType):
        return _instructions(value)
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)
