"""Eight numbers that numba keeps in vector registers, with `+`, `*` and a few functions.

The filter's loops are only some 50 nodes long. On those, numba's own vectoriser spends most of
its time on set-up and remainders, and it has no vector exponential. LLVM fits these operations
to whatever registers the processor has. Indices are flat, and are not checked.
"""

# mypy: disable-error-code="import-untyped, untyped-decorator"

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from jhmc.estimators.likelihood.filter.records import BLOCK, LOG_RANGE

_REALS, _INTEGERS = ir.VectorType(ir.DoubleType(), BLOCK), ir.VectorType(ir.IntType(64), BLOCK)
_FUSED = ("contract",)  # lets a product and a sum become one instruction
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the lowest bits


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REALS))


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(operation, _LANES, _LANES)(
        lambda _, builder, __, pair: getattr(builder, instruction)(*pair, flags=_FUSED)
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _REALS.as_pointer())


def _shuffled(builder: Any, lanes: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), BLOCK), order)
    return builder.shuffle_vector(lanes, lanes, mask)


def _constant(number: float) -> Any:
    return ir.Constant(_REALS, [number] * BLOCK)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _LANES), build


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_constant(0.0), arguments[0], cgutils.int32_t(0))
        return _shuffled(builder, first, [0] * BLOCK)

    return _LANES(types.float64), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for apart in (4, 2, 1):
            sums = builder.fadd(sums, _shuffled(builder, sums, [k ^ apart for k in range(BLOCK)]))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return types.float64(_LANES), build


@intrinsic
def any_above(_: Any, lanes: Any, limits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(BLOCK))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES, _LANES), build


@intrinsic
def bounded_exp(_: Any, lanes: Any) -> Any:
    """Of the lanes, kept within ±LOG_RANGE. It is 2^k·exp(r), and good to 1e-12."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def fused(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=_FUSED), c, flags=_FUSED)

        x = arguments[0]
        for beyond, bound in (("<", _constant(-LOG_RANGE)), (">", _constant(LOG_RANGE))):
            x = builder.select(builder.fcmp_ordered(beyond, x, bound), bound, x)
        rounded = fused(x, _constant(1 / math.log(2)), _constant(_ROUNDER))
        r = fused(builder.fsub(rounded, _constant(_ROUNDER)), _constant(-math.log(2)), x)
        series = _constant(1 / math.factorial(10))
        for order in range(9, -1, -1):
            series = fused(series, r, _constant(1 / math.factorial(order)))
        exponent = builder.add(builder.bitcast(rounded, _INTEGERS), _INTEGERS([1023] * BLOCK))
        power = builder.bitcast(builder.shl(exponent, _INTEGERS([52] * BLOCK)), _REALS)
        return builder.fmul(series, power)

    return _LANES(_LANES), build


def zeros() -> Any:
    return repeat(0.0)
