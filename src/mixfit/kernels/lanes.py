"""A SIMD vector type for numba, so that kernels can keep their sums in registers.

`Lanes` values take `+ - * /` with each other and with floats. They come in two widths: one
*register*, and a *strip* of several registers, which hides the latency of a chain of operations.
LLVM maps both onto whatever the processor has.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils, config, types
from numba.core.base import BaseContext
from numba.core.codegen import get_host_cpu_features
from numba.core.types import Type
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_AVX512 = "+avx512f" in (
    get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
REGISTER = 8 if _AVX512 else 4
STRIP = 32 if _AVX512 else 8  # four strips and their operands fill the register file

Vector = Any  # how kernels annotate a Lanes value
_Values = Sequence[Value]
_Emitter = Callable[..., Value | None]  # writes LLVM instructions
_Typed = tuple[Signature, _Emitter]  # what an intrinsic returns


class Lanes(Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: object, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


def _spread(builder: IRBuilder, value: Value, width: int) -> Value:
    """A scalar in every lane; a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, width), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), width)(None))


def _lanewise(function: Callable[..., Vector], emit: _Emitter, arity: int = 2) -> None:
    """Make `function` work on Lanes, with floats spread across them."""

    def result(*arguments: Type) -> Lanes | None:
        return next((kind for kind in arguments if isinstance(kind, Lanes)), None)

    typers = {
        2: lambda a, b: result(a, b),
        3: lambda a, b, c: result(a, b, c),
        4: lambda a, b, c, d: result(a, b, c, d),
    }
    type_callable(function)(lambda _: typers[arity])

    def lower(_: object, builder: IRBuilder, signature: Signature, values: _Values) -> Value:
        width = signature.return_type.width
        return emit(builder, *(_spread(builder, value, width) for value in values))

    rest = [types.Any] * (arity - 2)
    for pair in (Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes):
        lower_builtin(function, *pair, *rest)(lower)


def _arithmetic(name: str) -> _Emitter:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


for _name in "add", "sub", "mul":
    _lanewise(getattr(operator, _name), _arithmetic(f"f{_name}"))
    _lanewise(getattr(operator, f"i{_name}"), _arithmetic(f"f{_name}"))
_lanewise(operator.truediv, _arithmetic("fdiv"))


def if_above(a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """Lane by lane, `then if a > b else otherwise`."""


_lanewise(if_above, lambda to, a, b, c, d: to.select(to.fcmp_ordered(">", a, b), c, d), arity=4)


def if_present(a: Vector, then: Vector, otherwise: Vector) -> Vector:
    """Lane by lane, `otherwise` where `a` is NaN."""


_lanewise(if_present, lambda to, a, b, c: to.select(to.fcmp_ordered("ord", a, a), b, c), arity=3)


def _address(context: BaseContext, builder: IRBuilder, kind: Type, at: _Values, n: int) -> Value:
    """A pointer to n lanes from `array[row, column]`, where `at` begins with those three."""
    array = context.make_array(kind)(context, builder, at[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, at[1:3])
    return builder.bitcast(pointer, ir.VectorType(ir.DoubleType(), n).as_pointer())


def _loader(width: int) -> Callable[..., Vector]:
    def load(_: object, array: Type, row: Type, column: Type) -> _Typed:
        def emit(context: BaseContext, builder: IRBuilder, _: object, values: _Values) -> Value:
            return builder.load(_address(context, builder, array, values, width), align=8)

        return Lanes(width)(array, types.intp, types.intp), emit

    return intrinsic(load)


def _filler(width: int) -> Callable[..., Vector]:
    def fill(_: object, value: Type) -> _Typed:
        return Lanes(width)(types.float64), lambda _, to, __, values: _spread(to, values[0], width)

    return intrinsic(fill)


load_strip, load_register = _loader(STRIP), _loader(REGISTER)
strip_of, register_of = _filler(STRIP), _filler(REGISTER)


@intrinsic
def store(_: object, array: Type, row: Type, column: Type, lanes: Lanes) -> _Typed:
    """Write the lanes to `array[row, column:]`."""

    def emit(context: BaseContext, builder: IRBuilder, _: object, values: _Values) -> None:
        builder.store(values[3], _address(context, builder, array, values, lanes.width), align=8)

    return types.void(array, types.intp, types.intp, lanes), emit


def _call(builder: IRBuilder, name: str, result: ir.Type, *values: Value, **flags: object) -> Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{values[-1].type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **flags)


@intrinsic
def total(_: object, lanes: Lanes) -> _Typed:
    """The sum across the lanes."""

    def emit(_: object, builder: IRBuilder, __: object, values: _Values) -> Value:
        zero = ir.DoubleType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, *values, fastmath=["reassoc"])

    return types.float64(lanes), emit


@intrinsic
def sqrt(_: object, lanes: Lanes) -> _Typed:
    return lanes(lanes), lambda _, to, __, values: _call(to, "sqrt", values[0].type, *values)


def _on_bits(instruction: str) -> Callable[..., Vector]:
    """An integer instruction applied to the bits of each lane, with an integer operand."""

    def apply(_: object, lanes: Lanes, operand: Type) -> _Typed:
        def emit(_: object, builder: IRBuilder, __: object, values: _Values) -> Value:
            second = _spread(builder, values[1], lanes.width)
            bits = getattr(builder, instruction)(builder.bitcast(values[0], second.type), second)
            return builder.bitcast(bits, values[0].type)

        return lanes(lanes, types.int64), emit

    return intrinsic(apply)


bits_left, bits_right, bits_plus, bits_and = map(_on_bits, ["shl", "lshr", "add", "and_"])
