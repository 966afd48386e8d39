"""Numba's type inference for one function, with our `join` and our rules."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from numba.core import ir, typeinfer

from organisms.engine.jit import dispatch
from organisms.engine.jit.code import Code, Value
from organisms.engine.jit.constants import given
from organisms.engine.jit.dispatch import Step, apply, arguments
from organisms.engine.jit.kinds import (
    NEVER,
    Field,
    Heap,
    Kind,
    Known,
    Refusal,
    bound,
    join,
    members,
    one_of,
)
from organisms.engine.jit.rewrites import OURS, forms

ANYWHERE: Any = None  # stands for the writes of a function that is still being typed
KEPT_ITERATOR = "an iterator that is kept for later does not compile. Put list(...) around it"


class Typed(NamedTuple):
    kinds: tuple[Kind, ...]
    step: Step
    writes: set[Field]


class Inference(typeinfer.TypeInferer):  # type: ignore[misc]
    """What no episode can reach is not typed: a branch that a known value rules out, say."""

    def __init__(self, body: Any, kinds: tuple[Kind, ...], users: bool, owner: object) -> None:
        quiet = SimpleNamespace(catch_warnings=lambda **_: nullcontext())
        super().__init__(SimpleNamespace(unify_pairs=join), body, quiet)
        self.arguments, self.users, self.owner = kinds, users, owner
        self.live = {min(self.blocks)}
        self.typed: dict[int, Typed] = {}  # by statement
        for label, block in self.blocks.items():
            constraint: Any = partial(self._constrain, label, block)
            constraint.loc = block.loc
            self.constraints.append(constraint)
        self.propagate()

    def get_state_token(self) -> Any:
        return [variable.type for variable in self.typevars.values()], len(self.live)

    def kind(self, operand: Any) -> Kind:
        if isinstance(operand, ir.Var):
            return self.typevars[operand.name].type or NEVER
        return self.arguments[operand.index] if isinstance(operand, ir.Arg) else Known(operand)

    def live_blocks(self) -> list[Any]:
        return [self.blocks[label] for label in sorted(self.live)]

    def returns(self) -> list[str]:
        ends = (block.terminator for block in self.live_blocks())
        return [end.value.name for end in ends if isinstance(end, ir.Return)]

    def result(self) -> Kind:
        return one_of(self.typevars[name].type or NEVER for name in self.returns())

    def place(self, statement: Any) -> tuple[str, int] | None:
        file = statement.loc.filename
        return (file, statement.loc.line) if self.users and file != OURS else None

    def refusal(self) -> Refusal | None:
        for statement in (each for block in self.live_blocks() for each in block.body):
            if id(statement) in self.typed and (found := self.typed[id(statement)].step.refusal):
                placed = Refusal(*found.args)
                placed.place = found.place or self.place(statement)
                return placed
        return None

    def is_dead_end(self, statement: Any) -> bool:
        computed = getattr(getattr(statement, "value", None), "op", "null") != "null"
        return computed and self.typed[id(statement)].step.kind == NEVER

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
        kinds = tuple(map(self.kind, operands(statement)))
        if id(statement) not in self.typed or self.typed[id(statement)].kinds != kinds:
            dispatch.world.site, Heap.writes = (id(statement), self.owner), set()
            step = _step(statement.value, kinds)
            named = self.users and not statement.target.name.startswith(("$", forms.PREFIX))
            if named and is_iterator(step.kind):
                step = step._replace(refusal=Refusal(KEPT_ITERATOR))
            self.typed[id(statement)] = Typed(kinds, step, Heap.writes)
        return self.typed[id(statement)].step.kind


def operands(statement: Any) -> list[Any]:
    value = statement.value
    if isinstance(value, ir.Var | ir.Arg):
        return [value]
    return list(value.args) if value.op == "operation" else []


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

    def checked(write: Callable[..., Value], code: Code, *values: Value) -> Value:
        return write(code, *map(code.convert, values, kinds, assigned))

    lend = step.lend and partial(checked, step.lend)
    return step._replace(emit=partial(checked, step.emit), lend=lend)
