"""A SIMD vector type for numba, so that kernels can keep their sums in registers.

`Lanes` values take `+ - * /` with each other and with floats. They come in two widths: one
*register*, and a *strip* of several registers, which hides the latency of a chain of operations.
LLVM maps both onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_AVX512 = "+avx512f" in (
    get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
REGISTER = 8 if _AVX512 else 4
STRIP = 32 if _AVX512 else 8  # four strips and their operands fill the register file

Vector = Any  # how kernels annotate a Lanes value


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


def _spread(builder: Any, value: Any, width: int) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, width), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), width)(None))


def _lanewise(function: Any, emit: Callable[..., Any], arity: int = 2) -> None:
    """Make `function` work on Lanes, with floats spread across them."""

    def result(*arguments: types.Type) -> Lanes | None:
        return next((kind for kind in arguments if isinstance(kind, Lanes)), None)

    typers = {
        2: lambda a, b: result(a, b),
        3: lambda a, b, c: result(a, b, c),
        4: lambda a, b, c, d: result(a, b, c, d),
    }
    type_callable(function)(lambda _: typers[arity])

    def lower(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = signature.return_type.width
        return emit(builder, *(_spread(builder, value, width) for value in values))

    rest = [types.Any] * (arity - 2)
    for pair in (Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes):
        lower_builtin(function, *pair, *rest)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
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


def _address(context: Any, builder: Any, kind: Any, values: Any, width: int) -> Any:
    """A vector pointer to `array[row, column]`, where `values` begins with those three."""
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, values[1:3])
    return builder.bitcast(pointer, ir.VectorType(ir.DoubleType(), width).as_pointer())


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, array, values, width), align=8)

        return Lanes(width)(array, types.intp, types.intp), emit

    return intrinsic(load)


def _filler(width: int) -> Any:
    def fill(_: Any, value: Any) -> Any:
        return Lanes(width)(types.float64), lambda _, to, __, values: _spread(to, values[0], width)

    return intrinsic(fill)


load_strip, load_register = _loader(STRIP), _loader(REGISTER)
strip_of, register_of = _filler(STRIP), _filler(REGISTER)


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write the lanes to `array[row, column:]`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, array, values, lanes.width), align=8)

    return types.void(array, types.intp, types.intp, lanes), emit


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{values[-1].type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **options)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum across the lanes."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        zero = ir.DoubleType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, *values, fastmath=["reassoc"])

    return types.float64(lanes), emit


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, to, __, values: _call(to, "sqrt", values[0].type, *values)


def _on_bits(instruction: str) -> Any:
    """An integer instruction applied to the bits of each lane, with an integer operand."""

    def apply(_: Any, lanes: Any, operand: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            second = _spread(builder, values[1], lanes.width)
            bits = getattr(builder, instruction)(builder.bitcast(values[0], second.type), second)
            return builder.bitcast(bits, values[0].type)

        return lanes(lanes, types.int64), emit

    return intrinsic(apply)


bits_left, bits_right, bits_plus, bits_and = map(_on_bits, ["shl", "lshr", "add", "and_"])
