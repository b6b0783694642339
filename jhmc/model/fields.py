"""What every block of a config is made of: numbers that may be arithmetic, under known keys."""

import ast
import math
import numbers
import operator
import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from jhmc.errors import unknown

MAX_EXPRESSION = 200  # characters

_CONSTANTS = {"e": math.e, "pi": math.pi}
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # in floats, so that 9**9**9 overflows at once
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=x) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(x))
        case ast.BinOp(left=x, op=op, right=y) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(x), _evaluate(y))
        case ast.Call(func=ast.Name(id=name), args=[x], keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](_evaluate(x))
    raise SyntaxError


def number(value: object) -> float:
    """The finite number that `value` is or spells. Text is parsed, never run."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise ValueError("expected one number")
    if not isinstance(value, str):
        result = int(value) if isinstance(value, numbers.Integral) else float(value)
    elif len(value) > MAX_EXPRESSION:
        raise ValueError(f"a number may have at most {MAX_EXPRESSION} characters")
    else:
        try:
            text = value.strip().replace("−", "-").replace("^", "**")
            result = _evaluate(ast.parse(text, mode="eval").body)
        except SyntaxError:
            hint = "with a decimal point and no commas" if "," in value else "such as 0.01 or 1/252"
            raise ValueError(f"{value!r} is not a number; write one {hint}") from None
        except (ArithmeticError, ValueError):
            result = math.nan
    if not abs(result) < 1e300:
        raise ValueError(f"{value!r} is not a finite number")
    return result


def _whole(value: object) -> int:
    result = number(value)
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value):
        raise ValueError(f"{value!r} is ambiguous; write it without the point")
    if result != int(result):
        raise ValueError(f"{value!r} is not a whole number")
    return int(result)


Number = Annotated[float, BeforeValidator(number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(number)]
Whole = Annotated[int, BeforeValidator(_whole)]


class KeyProblem(ValueError):
    """A fault in one key of a block, so that the message can point at that key's line."""

    def __init__(self, key: str | tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.key = key if isinstance(key, tuple) else (key,)


class Block(BaseModel):
    """A frozen, hashable block of a config, which refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    other_keys: ClassVar[tuple[str, ...]] = ()  # accepted, and turned into fields

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        valid = [*cls.model_fields, *cls.other_keys]
        for key in data if isinstance(data, dict) else ():
            if key not in valid:
                if str(key).isdigit():  # {rho: 0,5} is read as rho: 0 and a key 5
                    raise KeyProblem(key, "write numbers with a decimal point and no commas")
                raise KeyProblem(key, unknown("key", key, valid))
        return data
