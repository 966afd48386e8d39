"""Calls, closures, and the ways out of compiled code."""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from organisms.engine.jit.classes import lookup
from organisms.engine.jit.code import FLAG, Code, Value
from organisms.engine.jit.constants import given
from organisms.engine.jit.dispatch import (
    REPLACEMENTS,
    Step,
    arguments,
    chained,
    failure,
    known,
    mismatch,
    rule,
)
from organisms.engine.jit.kinds import NEVER, NONE, Bound, Kind, Known, Refusal, Tuple
from organisms.engine.jit.rewrites import forms
from organisms.engine.jit.rules.sequences import fixed, items_of, packed

Names = tuple[str, ...]


@rule(operator.call, split=1, names=True, enums=True)
def _call(callee: Kind, *kinds: Kind, names: Names) -> Step:
    first, *steps = arguments([callee, *kinds])
    if isinstance(callee, Known) and callable(callee.value):
        return chained(callee.value, steps, names)
    if isinstance(callee.cls, Bound):
        held, named = items_of(first), callee.cls.names
        split = len(held) - len(named)
        return chained(operator.call, [*held[:split], *steps, *held[split:]], names + named)
    if (method := lookup(callee.cls, "__call__")) is NEVER:
        raise mismatch(operator.call, callee)
    return chained(method, [first, *steps], names)


@rule(forms.bind, partial, split=0, names=True)
def _bind(*kinds: Kind, names: Names) -> Step:
    return packed(Bound(names), *kinds)


@rule(forms.spread, split=2, names=True)
def _spread(callee: Kind, items: Kind, *kinds: Kind, names: Names) -> Step:
    function, whole, *named = arguments([callee, items, *kinds])
    if fixed(items):
        return chained(operator.call, [function, *items_of(whole), *named], names)
    if callee == Known(zip):
        return chained(REPLACEMENTS["zip(*rows)"], [whole])
    # Any other number of items bails.
    unpacked = chained(forms.unpack, [whole, known(_wanted(callee, names))])
    return chained(forms.spread, [function, unpacked, *named], names)


def _wanted(callee: Any, names: Names) -> int:
    held = len(callee.items) - 1 if isinstance(callee, Tuple) else 0
    try:
        parameters = inspect.signature((callee.items[0] if held else callee).value).parameters
    except (AttributeError, TypeError, ValueError):
        return 2
    needed = [p for p in parameters.values() if p.default is p.empty and p.name not in names]
    return 2 if any(p.kind is p.VAR_POSITIONAL for p in needed) else max(0, len(needed) - held)


@rule(forms.read, split=0)
def _read(kind: Kind) -> Step:
    return arguments([kind])[0]


@rule(forms.poll)
def _poll() -> Step:
    def emit(code: Code) -> Value:
        code.bail_if(code.call("stopped", FLAG), "it was interrupted")
        return code.nothing()

    return Step(NONE, emit)


@rule(forms.fail)
def _fail(reason: Known) -> Step:
    return failure(reason.value)


@rule(forms.refuse)
def _refuse(reason: Known) -> Step:
    raise Refusal(reason.value)


def at_compile_time(function: Callable[..., Any], operation: Any = None) -> Any:
    """A function of known values, which is called while compiling."""

    def evaluate(*kinds: Any) -> Step:
        def value(kind: Any) -> Any:
            return tuple(map(value, kind.items)) if isinstance(kind, Tuple) else kind.value

        try:
            return given(function(*map(value, kinds)))
        except (AttributeError, TypeError, ValueError):
            raise mismatch(function, *kinds) from None

    rule(operation or function)(evaluate)
    return function
