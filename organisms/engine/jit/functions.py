"""A Python function, typed and lowered by Numba for each set of argument types that it gets."""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import count
from types import FunctionType, SimpleNamespace
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import funcdesc, ir, lowering, typeinfer
from numba.extending import lower_cast

from organisms.engine.jit import dispatch
from organisms.engine.jit.code import STATUS, VOID, Code, Unit, Value
from organisms.engine.jit.constants import given
from organisms.engine.jit.dispatch import Step, apply, arguments, chained, is_ours, rule
from organisms.engine.jit.kinds import (
    NEVER,
    Heap,
    Kind,
    Known,
    Refusal,
    bound,
    join,
    members,
    one_of,
    widened,
)
from organisms.engine.jit.operations import function_ir
from organisms.engine.jit.rewrites import OURS, forms, rewritten

_RESULT = "result"
_serial = count()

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

    def emit(code: Code, *values: Value) -> Value:
        passed = list(map(code.convert, values[first:], kinds, wanted))
        if not recursive:
            return instance.emit(code, passed)
        code.bail_if(code.call("descend", llvm.IntType(1)), "a recursion goes too deep. Use a loop")
        result = instance.emit(code, passed)
        code.call("ascend", VOID)
        return result

    return Step(instance.returned.read(_RESULT), emit, None if recursive else instance.refusal)


class Instance:
    """A function for one set of argument types."""

    def __init__(self, function: FunctionType, kinds: tuple[Kind, ...]) -> None:
        if function not in bodies:
            bodies[function] = function_ir(rewritten(function, users=not is_ours(function)))
        self.function, self.arguments, self.body = function, kinds, bodies[function]
        self.returned = Heap(None)  # so that callers notice when the result widens
        self.reads: dict[tuple[Heap, str], Kind] | None = None
        self.refusal: Refusal | None = None

    def settle(self) -> None:
        """Type it again and again, until no field that it or its callees read has widened."""
        outer = Heap.reads, dispatch.world.site
        _typing.append(self)
        try:
            while self.reads is None or any(
                heap.fields.get(name, NEVER) != seen for (heap, name), seen in self.reads.items()
            ):
                self.reads, Heap.reads = None, {}
                self.inference = Inference(self)
                self.reads = Heap.reads
                self.returned.widen(_RESULT, self.inference.result())
                self.refusal = self.inference.refusal()
        finally:
            Heap.reads, dispatch.world.site = outer
            _typing.pop()
        for key, seen in self.reads.items():
            Heap.reads.setdefault(key, seen)

    def place(self, statement: Any) -> tuple[str, int] | None:
        generated = statement.loc.filename == OURS
        return (
            None
            if is_ours(self.function) or generated
            else (statement.loc.filename, statement.loc.line)
        )

    def emit(self, code: Code, values: list[Value]) -> Value:
        unit, result = code.unit, self.returned.fields.get(_RESULT, NEVER)
        if self not in unit.made:
            unit.made[self] = self._descriptor(result)
            unit.waiting.append(
                partial(Lowering(unit, self).lower_normal_function, unit.made[self])
            )
        callee = unit.context.declare_function(unit.module, unit.made[self])
        status, value = unit.context.call_conv.call_function(
            code.builder, callee, result, self.arguments, values
        )
        code.pass_on(status.code)
        return value

    def _descriptor(self, result: Kind) -> Any:
        name = f"{self.function.__name__}.{next(_serial)}"
        kinds = defaultdict(lambda: NEVER, self.inference.kinds())
        kinds.update(dict.fromkeys(self.inference.returns(), result))
        return funcdesc.FunctionDescriptor(
            *(True, __name__, name, name, "", kinds, result, {}, self.body.arg_names, ()),
            mangler=lambda prefix, *_, **__: prefix,
            argtypes=self.arguments,
        )


class Inference(typeinfer.TypeInferer):  # type: ignore[misc]
    """Numba's inference, with our `join`. A branch that a known value rules out is not typed."""

    def __init__(self, instance: Instance) -> None:
        quiet = SimpleNamespace(catch_warnings=lambda **_: nullcontext())
        super().__init__(SimpleNamespace(unify_pairs=join), instance.body, quiet)
        self.instance, self.live = instance, {min(self.blocks)}
        self.steps: dict[int, tuple[Any, Step]] = {}
        for label, block in self.blocks.items():
            constraint: Any = partial(self._constrain, label, block)
            constraint.loc = block.loc
            self.constraints.append(constraint)
        self.propagate()

    def get_state_token(self) -> Any:
        return [variable.type for variable in self.typevars.values()], len(self.live)

    def kind(self, operand: Any) -> Kind:
        return (
            self.typevars[operand.name].type or NEVER
            if isinstance(operand, ir.Var)
            else Known(operand)
        )

    def kinds(self) -> dict[str, Kind]:
        return {name: variable.type or NEVER for name, variable in self.typevars.items()}

    def returns(self) -> list[str]:
        ends = (self.blocks[label].terminator for label in self.live)
        return [end.value.name for end in ends if isinstance(end, ir.Return)]

    def result(self) -> Kind:
        return one_of(self.typevars[name].type or NEVER for name in self.returns())

    def refusal(self) -> Refusal | None:
        for label in sorted(self.live):
            for statement in self.blocks[label].body:
                if id(statement) in self.steps and (found := self.steps[id(statement)][1].refusal):
                    placed = Refusal(*found.args)
                    placed.place = found.place or self.instance.place(statement)
                    return placed
        return None

    def is_dead_end(self, statement: Any) -> bool:
        computed = getattr(getattr(statement, "value", None), "op", "null") != "null"
        return computed and self.steps[id(statement)][1].kind == NEVER

    def _constrain(self, label: int, block: Any, _: Any) -> None:
        if label not in self.live:
            return
        for statement in block.find_insts(ir.Assign):
            self.add_type(statement.target.name, self._typed(statement), statement.loc)
            if self.is_dead_end(statement):
                return
        end = block.terminator
        if isinstance(end, ir.Branch) and isinstance(test := self.kind(end.cond), Known):
            self.live.update([] if test == NEVER else [end.truebr if test.value else end.falsebr])
        else:
            self.live.update(end.get_targets())

    def _typed(self, statement: Any) -> Kind:
        value = statement.value
        if isinstance(value, ir.Var):
            kinds: tuple[Kind, ...] = (self.kind(value),)
        elif isinstance(value, ir.Arg):
            kinds = (self.instance.arguments[value.index],)
        else:
            kinds = tuple(map(self.kind, value.args)) if value.op == "operation" else ()
        if id(statement) not in self.steps or self.steps[id(statement)][0] != kinds:
            dispatch.world.site = id(statement), self.instance
            step = _step(value, kinds)
            if self._keeps_an_iterator(statement, step.kind):
                step = step._replace(refusal=Refusal(KEPT_ITERATOR))
            self.steps[id(statement)] = kinds, step
        return self.steps[id(statement)][1].kind

    def _keeps_an_iterator(self, statement: Any, kind: Kind) -> bool:
        named = not statement.target.name.startswith(("$", forms.PREFIX))
        return named and not is_ours(self.instance.function) and is_iterator(kind)


KEPT_ITERATOR = "an iterator that is kept for later does not compile. Put list(...) around it"


def is_iterator(kind: Kind) -> bool:
    """Ours can be gone through twice, and Python's cannot. So they must be used at once."""
    return any(getattr(member.cls, "once", False) for member in members(kind))


def _step(value: Any, kinds: tuple[Kind, ...]) -> Step:
    if not isinstance(value, ir.Expr):
        return arguments(kinds)[0]
    if value.op == "null":
        return Step(NEVER, lambda code: code.nothing())
    if value.op == "constant":
        try:
            return given(value.held.value)
        except Refusal as refusal:
            return dispatch.failure("")._replace(refusal=refusal)
    assigned = tuple(map(bound, kinds))
    step = apply(value.fn, *assigned, names=value.names)
    return step._replace(
        emit=lambda code, *xs: step.emit(code, *map(code.convert, xs, kinds, assigned))
    )


class Lowering(lowering.Lower):  # type: ignore[misc]
    def __init__(self, unit: Unit, instance: Instance) -> None:
        library = SimpleNamespace(create_ir_module=lambda _: unit.module)
        super().__init__(unit.context, library, unit.made[instance], instance.body)
        self.unit, self.instance = unit, instance
        self.live = [instance.body.blocks[label] for label in instance.inference.live]

    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        for statement in block.body if any(block is live for live in self.live) else ():
            self.loc = statement.loc
            try:
                self.lower_inst(statement)
            except Refusal as refusal:
                refusal.place = refusal.place or self.instance.place(statement)
                raise
            if self.instance.inference.is_dead_end(statement):
                break
        if not self.builder.block.is_terminated:
            self.builder.unreachable()

    def lower_assign(self, kind: Kind, statement: Any) -> Value:
        code = Code(self.unit, self.builder, self.instance.place(statement))
        value, (_, step) = statement.value, self.instance.inference.steps[id(statement)]
        if isinstance(value, ir.Arg):
            values = [self.fnargs[value.index]]
        else:
            operands = (
                [value] if isinstance(value, ir.Var) else getattr(value, "_kws", {}).get("args", [])
            )
            values = [
                self.loadvar(x.name) if isinstance(x, ir.Var) else code.nothing() for x in operands
            ]
        result = step.emit(code, *values)
        return code.nothing(kind) if step.kind == NEVER else code.moved(result, step.kind, kind)


@lower_cast(Kind, types.Boolean)  # type: ignore[untyped-decorator]
def _condition(context: Any, builder: Any, kind: Kind, _: Any, value: Value) -> Value:
    if isinstance(kind, Known):
        return llvm.IntType(1)(bool(kind.value))
    return builder.icmp_unsigned("!=", value, value.type(0))


def entry(unit: Unit, name: str, step: Step) -> None:
    """Write a C function that takes nothing and gives a status, and all that it calls."""
    function = llvm.Function(unit.module, llvm.FunctionType(STATUS, []), name)
    code = Code(unit, llvm.IRBuilder(function.append_basic_block()))
    step.emit(code)
    code.builder.ret(STATUS(0))
    while unit.waiting:
        write: Callable[[], None] = unit.waiting.pop()
        write()
