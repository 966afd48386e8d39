"""Python's operators: on known values at once, on numbers by arithmetic, and else by a method."""

import operator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from organisms.engine.jit.classes import Restart, is_record, lookup
from organisms.engine.jit.code import Code, Value
from organisms.engine.jit.constants import given
from organisms.engine.jit.dispatch import (
    REPLACEMENTS,
    Step,
    apply,
    arguments,
    chained,
    known,
    mismatch,
    rule,
)
from organisms.engine.jit.kinds import BOOL, NEVER, NONE, Heap, Kind, Known, Refusal, members
from organisms.engine.jit.rules.numbers import arithmetic, is_number, unary

_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor".split()  # noqa: SIM905
_MIRRORS = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_DECLINED = Known(NotImplemented)


def _binary(name: str, a: Kind, b: Kind) -> Any:
    operation = getattr(operator, f"__{name}__")
    if (
        isinstance(a, Known)
        and isinstance(b, Known)
        and not (name in ("pow", "lshift") and _large(b))
    ):
        with suppress(ArithmeticError, TypeError, ValueError):
            return given(operation(a.value, b.value))
    if is_number(a) and is_number(b):
        return REPLACEMENTS[pow] if name == "pow" else arithmetic(operation, a, b)
    if (
        name == "ne"
        and np.ndarray not in (a.cls, b.cls)
        and _method(a, "ne") is _method(b, "ne") is NEVER
    ):
        return chained(operator.not_, [apply(operator.eq, a, b)])
    left, right = arguments([a, b])
    tries = [(name, left, right), (_MIRRORS.get(name, f"r{name}"), right, left)]
    for method, first, second in tries:
        if (function := _method(first.kind, method)) is not NEVER:
            step = chained(function, [first, second])
            if step.kind != _DECLINED:
                if _DECLINED in members(step.kind):
                    raise Refusal("NotImplemented compiles only after a test of types")
                return step
    if name == "eq" and not any(map(_is_foreign, (a, b))):
        return _identical(a, b)
    raise mismatch(operation, a, b)


def _is_foreign(kind: Kind) -> bool:
    """An object from a library, such as a Fraction, which may equal more than itself."""
    plain = kind.cls in (bool, int, str, type(None))
    return (
        isinstance(kind, Known)
        and not plain
        and kind.cls.__eq__ is not object.__eq__
        and not callable(kind.value)
    )


def _large(exponent: Known) -> bool:
    return exponent.cls is int and exponent.value > 1024


def _method(kind: Kind, name: str) -> Any:
    unused = is_record(kind.cls) and name == "ne"
    return NEVER if unused else lookup(kind.cls, f"__{name}__")


def _in_place(name: str, a: Kind, b: Kind) -> Any:
    method = _method(a, f"i{name}")
    return getattr(operator, f"__{name}__") if method is NEVER else method


def _unary(operation: Any, kind: Kind) -> Any:
    if isinstance(kind, Known) and kind.cls in (bool, int):
        return known(operation(kind.value))
    if is_number(kind):
        return unary(operation, kind)
    if (method := _method(kind, operation.__name__)) is NEVER:
        raise mismatch(operation, kind)
    return method


for _name in (*_ARITHMETIC, *_MIRRORS):
    rule(getattr(operator, f"__{_name}__"))(partial(_binary, _name))
for _name in _ARITHMETIC:
    rule(getattr(operator, f"__i{_name}__"))(partial(_in_place, _name))
for _operation in (operator.neg, operator.pos, operator.invert, abs):
    rule(_operation)(partial(_unary, _operation))


@rule(bool, operator.truth)
def _truth(kind: Kind = NONE) -> Any:
    if isinstance(kind, Known):
        return known(bool(kind.value))
    if is_number(kind):
        return Step(BOOL, lambda code, value: code.as_number(value, kind, BOOL))
    if not is_record(kind.cls):
        if (method := _method(kind, "bool")) is not NEVER:
            return method
        if _method(kind, "len") is not NEVER:
            return chained(bool, [apply(len, kind)])
    return known(True)


@rule(operator.not_, split=0)
def _not(kind: Kind) -> Step:
    truth = apply(bool, kind)
    if truth.kind != NEVER and isinstance(truth.kind, Known):
        return truth._replace(kind=Known(not truth.kind.value), lend=None)
    return chained(operator.xor, [truth, known(True)])


def identical(a: Any, b: Any) -> bool:
    """Compiled, it is False for numbers, tuples and text, which have no identity there."""
    return a is b


@rule(identical, enums=True)
def _identical(a: Kind, b: Kind) -> Step:
    if isinstance(a, Heap) and isinstance(b, Heap) and a.cls is b.cls:

        def emit(code: Code, x: Value, y: Value) -> Value:
            return code.builder.zext(code.builder.icmp_unsigned("==", x, y), code.type(BOOL))

        return Step(BOOL, emit)
    return known(isinstance(a, Known) and a == b)


@rule(operator.is_, enums=True)
def _is(a: Kind, b: Kind) -> Any:
    if a.cls is b.cls is bool:
        return operator.eq
    plain = (
        not isinstance(a, Known | Heap)
        or not isinstance(b, Known | Heap)
        or a.cls in (int, str, tuple)
    )
    if a.cls == b.cls and plain:
        raise Refusal(f"`is` does not compile for two {a.name} values. Use ==")
    return _identical(a, b)


@rule(operator.is_not, split=0)
def _is_not(a: Kind, b: Kind) -> Step:
    return chained(operator.not_, [apply(operator.is_, a, b)])


@rule(operator.contains, split=1)
def _contains(container: Kind, item: Kind) -> Any:
    if is_record(container.cls):
        if not isinstance(item, Known):
            raise Restart(container.cls)
        return known(item.value in container.cls.names)
    if (method := lookup(container.cls, "__contains__")) is NEVER:
        raise mismatch(operator.contains, container, item)
    return method
