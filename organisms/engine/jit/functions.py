"""A Python function, typed and lowered by Numba for each set of argument types that it gets."""

from __future__ import annotations

import inspect
from types import FunctionType
from typing import Any

from llvmlite import ir as llvm

from organisms.engine.jit import dispatch
from organisms.engine.jit.code import FLAG, STATUS, VOID, Code, Unit, Value
from organisms.engine.jit.constants import given
from organisms.engine.jit.dispatch import Step, arguments, chained, is_ours, rule
from organisms.engine.jit.inference import ANYWHERE, Inference
from organisms.engine.jit.kinds import (
    NEVER,
    Field,
    Heap,
    Kind,
    Known,
    Refusal,
    join,
    widened,
)
from organisms.engine.jit.lowering import Lowering
from organisms.engine.jit.operations import function_ir
from organisms.engine.jit.rewrites import forms, rewritten

_RESULT = "result"

bodies: dict[Any, Any] = {}  # each function's IR
instances: dict[Any, Instance] = {}
_typing: list[Instance] = []


def call(function: FunctionType, kinds: tuple[Kind, ...], names: tuple[str, ...]) -> Step:
    """Match the arguments to the parameters, as Python does."""
    steps, signature = arguments(kinds), inspect.signature(function, follow_wrapped=False)
    unnamed = len(kinds) - len(names)
    try:
        passed = signature.bind(*steps[:unnamed], **dict(zip(names, steps[unnamed:], strict=True)))
    except TypeError as error:
        raise Refusal(f"{dispatch.name_of(function)} does not compile so ({error})") from None
    operands = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            raise Refusal(f"**{name} does not compile. Name the parameters")
        if parameter.kind is parameter.VAR_POSITIONAL:
            operands.append(chained(forms.tuple_of, passed.arguments.get(name, ())))
        else:
            operands.append(passed.arguments.get(name) or given(parameter.default))
    if len(operands) == len(steps) and all(a is b for a, b in zip(operands, steps, strict=True)):
        return _enter(Known(function), *kinds, first=0)  # type: ignore[no-any-return]
    return chained(_enter, [dispatch.known(function), *operands])


dispatch.CALLERS[False] = call


@rule(split=0)
def _enter(callee: Known, *kinds: Kind, first: int = 1) -> Step:
    function = callee.value
    # The library picks its way by known text, such as a dtype's name, except for text itself.
    choosy = is_ours(function) and not function.__module__.endswith(("text", "hashing", "dicts"))
    wanted = tuple(k if choosy and k.cls is str else widened(k) for k in kinds)
    for caller in _typing:  # or each level of a recursion could have types of its own
        if caller.function is function and not is_ours(function):
            wanted = tuple(map(join, caller.arguments, wanted))
    if (function, wanted) not in instances:
        instances[function, wanted] = Instance(function, wanted)
    instance = instances[function, wanted]
    recursive = instance in _typing
    if not recursive:
        instance.settle()
    Heap.writes |= {ANYWHERE} if recursive else instance.writes

    def emit(code: Code, *values: Value) -> Value:
        passed = list(map(code.convert, values[first:], kinds, wanted))
        made = [
            (new, x)
            for old, new, x in zip(kinds, wanted, passed, strict=True)
            if widened(old) != new
        ]
        for kind, value in made:
            code.keep(kind, value)
        if recursive:
            code.bail_if(code.call("descend", FLAG), "a recursion goes too deep. Use a loop")
        result = instance.emit(code, passed)
        if recursive:
            code.call("ascend", VOID)
        for kind, value in made:
            code.drop(kind, value)
        return result

    return Step(instance.returned.read(_RESULT), emit, None if recursive else instance.refusal)


class Instance:
    """A function for one set of argument types."""

    def __init__(self, function: FunctionType, kinds: tuple[Kind, ...]) -> None:
        if function not in bodies:
            bodies[function] = function_ir(rewritten(function, users=not is_ours(function)))
        self.function, self.arguments, self.body = function, kinds, bodies[function]
        self.returned = Heap(None)  # so that callers notice when the result widens
        self.reads: dict[Field, Kind] | None = None
        self.refusal: Refusal | None = None

    def settle(self) -> None:
        """Type it again and again, until no field that it or its callees read has widened."""
        outer = Heap.reads, Heap.writes, dispatch.world.site
        _typing.append(self)
        try:
            while self.reads is None or any(
                heap.fields.get(name, NEVER) != seen for (heap, name), seen in self.reads.items()
            ):
                self.reads, Heap.reads = None, {}
                self.inference = Inference(
                    self.body, self.arguments, not is_ours(self.function), self
                )
                self.reads = Heap.reads
                self.returned.widen(_RESULT, self.inference.result())
                self.refusal = self.inference.refusal()
                self.writes = {x for typed in self.inference.typed.values() for x in typed.writes}
        finally:
            Heap.reads, Heap.writes, dispatch.world.site = outer
            _typing.pop()
        for key, seen in self.reads.items():
            Heap.reads.setdefault(key, seen)

    def emit(self, code: Code, values: list[Value]) -> Value:
        unit, result = code.unit, self.returned.fields.get(_RESULT, NEVER)
        if self not in unit.made:
            lowering = Lowering(unit, self.function.__name__, self.inference, result)
            unit.made[self] = lowering.fndesc
            unit.waiting.append(lowering.write)
        callee = unit.context.declare_function(unit.module, unit.made[self])
        status, value = unit.context.call_conv.call_function(
            code.builder, callee, result, self.arguments, values
        )
        code.pass_on(status.code)
        return value


def entry(unit: Unit, name: str, step: Step) -> None:
    """Write a C function that takes nothing and gives a status, and all that it calls."""
    function = llvm.Function(unit.module, llvm.FunctionType(STATUS, []), name)
    code = Code(unit, llvm.IRBuilder(function.append_basic_block()))
    step.emit(code)
    code.builder.ret(STATUS(0))
    while unit.waiting:
        unit.waiting.pop()()
