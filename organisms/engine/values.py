"""A `Value` stands in for a NumPy array. Arithmetic on it writes LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from organisms.engine.fallback import Uncompilable

if TYPE_CHECKING:
    from organisms.engine.program import Program

Rule = Callable[..., Any]

_TYPES = {"f4": "float", "f8": "double", "i4": "i32", "i8": "i64", "b1": "i1"}
_CASTS = {"bf": "uitofp", "bi": "zext", "if": "sitofp", "fi": "fptosi"}
_RESIZES = {"f": ("fptrunc", "fpext"), "i": ("trunc", "sext")}

# The instruction for each kind of operand: float, integer or boolean.
_INSTRUCTIONS: dict[Any, dict[str, str]] = {
    np.add: {"f": "fadd", "i": "add", "b": "or"},
    np.subtract: {"f": "fsub", "i": "sub"},
    np.multiply: {"f": "fmul", "i": "mul", "b": "and"},
    np.divide: {"f": "fdiv"},
    np.bitwise_and: {"i": "and", "b": "and"},
    np.bitwise_or: {"i": "or", "b": "or"},
    np.bitwise_xor: {"i": "xor", "b": "xor"},
    np.left_shift: {"i": "shl"},
    np.right_shift: {"i": "ashr"},
    np.less: {"f": "fcmp olt", "i": "icmp slt"},
    np.less_equal: {"f": "fcmp ole", "i": "icmp sle"},
    np.greater: {"f": "fcmp ogt", "i": "icmp sgt"},
    np.greater_equal: {"f": "fcmp oge", "i": "icmp sge"},
    np.equal: {"f": "fcmp oeq", "i": "icmp eq", "b": "icmp eq"},
    np.not_equal: {"f": "fcmp une", "i": "icmp ne", "b": "icmp ne"},
}


class Value(NDArrayOperatorsMixin):
    """`width` numbers in a register. Types are promoted exactly as NumPy would."""

    rules: ClassVar[dict[Any, Rule]] = {}  # for all that is more than one instruction

    def __init__(self, code: Program, name: str, dtype: Any, width: int = 1) -> None:
        self.code, self.name, self.dtype, self.width = code, name, np.dtype(dtype), width

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.width)

    @property
    def is_constant(self) -> bool:
        return not self.name.startswith("%")

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def astype(self, dtype: Any) -> Any:
        old, new = self.dtype, np.dtype(dtype)
        if new == old:
            return self.copy()
        if new.kind == "b":
            return self != 0
        cast = _CASTS.get(old.kind + new.kind) or _RESIZES[old.kind][new.itemsize > old.itemsize]
        return self._new(f"{cast} {self} to {type_name(new, self.width)}", new)

    def copy(self) -> Value:
        return Value(self.code, self.name, self.dtype, self.width)

    def view(self, dtype: Any) -> Any:
        return self._new(f"bitcast {self} to {type_name(dtype, self.width)}", dtype)

    def call(self, function: str, *others: Any) -> Any:
        """One of LLVM's own functions, such as sqrt, on each lane."""
        operands = [self, *(self.like(other) for other in others)]
        return self.code.call(f"{function}.{self._suffix}", self.dtype, self.width, operands)

    def instruction(self, name: str, other: Any) -> Any:
        return self._new(f"{name} {self}, {self.like(other).name}", self.dtype)

    def reduce(self, how: str) -> Any:
        """All lanes as one number: "fadd", "fmax" or "or"."""
        if self.width == 1:
            return self
        operands = [self.code.value(0, self.dtype), self] if how == "fadd" else [self]
        flags = {"fadd": "reassoc", "fmax": "nnan"}.get(how, "")
        return self.code.call(f"vector.reduce.{how}.{self._suffix}", self.dtype, 1, operands, flags)

    def repeated(self, width: int) -> Any:
        """Its lanes over and over, to this width."""
        if width == self.width:
            return self
        if self.width == 1:
            empty = f"<1 x {self.type}> poison"
            first = self._new(f"insertelement {empty}, {self}, i32 0", self.dtype)
            pair = f"<1 x {self.type}> {first.name}, {empty}"
        else:
            pair = f"{self}, {self.type} poison"
        order = ", ".join(f"i32 {n % self.width}" for n in range(width))
        return self.code.emit(f"shufflevector {pair}, <{width} x i32> <{order}>", self.dtype, width)

    def like(self, other: Any) -> Any:
        return self.code.value(other, self.dtype, self.width)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options:
            raise Uncompilable(f"np.{ufunc.__name__}.{method} is not elementwise arithmetic")
        if ufunc is np.power and not isinstance(inputs[1], Value):
            result = self.rules[pow](*inputs)
        else:
            *dtypes, dtype = ufunc.resolve_dtypes((*map(_dtype, inputs), None))
            operands = self.alike(inputs, dtypes)
            if instruction := _INSTRUCTIONS.get(ufunc, {}).get(dtypes[0].kind):
                result = operands[0]._new(f"{instruction} {operands[0]}, {operands[1].name}", dtype)
            else:
                result = self._rule(ufunc)(*operands)
        if out is None:
            return result
        out.name = out.like(result).name  # `x += 1` changes x for all who hold it, as in NumPy
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._rule(function)(*args, **kwargs)

    def __bool__(self) -> NoReturn:
        raise Uncompilable("it branches on a value with if, and or or (use np.where, & and |)")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Uncompilable("it packs values into an array (keep them in a tuple)")

    def alike(self, inputs: Any, dtypes: Any) -> list[Any]:
        """The inputs in these types, all as wide as the widest."""
        width = max(x.width for x in inputs if isinstance(x, Value))
        return [self.code.value(x, dtype, width) for x, dtype in zip(inputs, dtypes, strict=True)]

    def _rule(self, function: Any) -> Rule:
        if function not in self.rules:
            raise Uncompilable(f"np.{function.__name__} has no compiled form")
        return self.rules[function]

    def _new(self, instruction: str, dtype: Any) -> Any:
        return self.code.emit(instruction, dtype, self.width)

    @property
    def _suffix(self) -> str:
        bits = 1 if self.dtype == bool else 8 * self.dtype.itemsize
        return f"v{self.width}" * (self.width > 1) + f"{self.dtype.kind.replace('b', 'i')}{bits}"


def _in_place(update: Rule) -> Rule:
    """`NotImplemented` makes Python read `x += y` as `x = x + y`."""
    return lambda x, y: NotImplemented if x.code.rebinds else update(x, y)


_OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
IN_PLACE = [f"__i{name}__" for name in _OPERATORS.split()]
for _name in IN_PLACE:
    setattr(Value, _name, _in_place(getattr(Value, _name)))


def fma(a: Any, b: Any, c: Any) -> Any:
    """a * b + c in one instruction, where the machine has it."""
    first = next(x for x in (a, b, c) if isinstance(x, Value))
    a, b, c = first.alike((a, b, c), [first.dtype] * 3)
    return a.call("fmuladd", b, c)


def where(condition: Any, yes: Any, no: Any) -> Any:
    first = next(x for x in (condition, yes, no) if isinstance(x, Value))
    dtype = np.result_type(*(x.dtype if isinstance(x, Value) else x for x in (yes, no)))
    condition, yes, no = first.alike((condition, yes, no), (bool, dtype, dtype))
    return condition._new(f"select {condition}, {yes}, {no}", dtype)


def type_name(dtype: Any, width: int) -> str:
    name = _TYPES.get(np.dtype(dtype).str[1:])
    if name is None:
        raise Uncompilable(f"it computes in {np.dtype(dtype)}")
    return name if width == 1 else f"<{width} x {name}>"


def _dtype(x: Any) -> Any:
    """Python's own numbers stay weak: they take the other operand's precision."""
    if type(x) in (int, float):
        return type(x)
    return x.dtype if isinstance(x, Value) else np.asarray(x).dtype
