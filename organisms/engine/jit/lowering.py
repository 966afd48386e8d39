"""Numba's lowering of one typed function to LLVM, with our rules for its expressions."""

from collections import defaultdict
from itertools import count
from types import SimpleNamespace
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import funcdesc, ir, lowering
from numba.extending import lower_cast

from organisms.engine.jit.borrowing import Borrowing
from organisms.engine.jit.code import Code, Unit, Value
from organisms.engine.jit.inference import Inference, operands
from organisms.engine.jit.kinds import NEVER, Kind, Known, Refusal

_serial = count()


class Lowering(lowering.Lower):  # type: ignore[misc]
    def __init__(self, unit: Unit, title: str, inference: Inference, result: Kind) -> None:
        name, body = f"{title}.{next(_serial)}", inference.func_ir
        kinds = defaultdict(
            lambda: NEVER, {x: v.type for x, v in inference.typevars.items() if v.type}
        )
        kinds.update(dict.fromkeys(inference.returns(), result))
        descriptor = funcdesc.FunctionDescriptor(
            *(True, __name__, name, name, "", kinds, result, {}, body.arg_names, ()),
            mangler=lambda prefix, *_, **__: prefix,
            argtypes=inference.arguments,
        )
        library = SimpleNamespace(create_ir_module=lambda _: unit.module)
        super().__init__(unit.context, library, descriptor, body)
        self.unit, self.inference, self.borrowing = unit, inference, Borrowing(inference)
        self.live = set(map(id, inference.live_blocks()))
        self.loans: dict[str, Value] = {}  # where each borrowed value lies

    def write(self) -> None:
        self.lower_normal_function(self.fndesc)

    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        waiting = defaultdict(list)
        for statement in block.body if id(block) in self.live else ():
            if id(statement) in self.borrowing.delays:
                waiting[self.borrowing.delays[id(statement)]].append(statement)
                continue
            try:
                for each in (statement, *waiting[id(statement)]):
                    self.loc = each.loc
                    self.lower_inst(each)
            except Refusal as refusal:
                refusal.place = refusal.place or self.inference.place(statement)
                raise
            if self.inference.is_dead_end(statement):
                break
        if not self.builder.block.is_terminated:
            self.builder.unreachable()

    def lower_assign(self, kind: Kind, statement: Any) -> Value:
        code = Code(self.unit, self.builder, self.inference.place(statement))
        step = self.inference.typed[id(statement)].step
        values = [self._value(operand) or code.nothing() for operand in operands(statement)]
        if step.lend and statement.target.name in self.borrowing.borrowed:
            return step.lend(code, *values)
        result = step.emit(code, *values)
        return code.nothing(kind) if step.kind == NEVER else code.moved(result, step.kind, kind)

    def _value(self, operand: Any) -> Value:
        if isinstance(operand, ir.Arg):
            return self.fnargs[operand.index]
        return self.loadvar(operand.name) if isinstance(operand, ir.Var) else None

    def decref(self, kind: Kind, value: Value) -> None:
        Code(self.unit, self.builder).drop(kind, value)

    def storevar(self, value: Value, name: str, argidx: int | None = None) -> None:
        if name in self.borrowing.borrowed:
            self.builder.store(value, self._loan(name))
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Value:
        borrowed = name in self.borrowing.borrowed
        return self.builder.load(self._loan(name)) if borrowed else super().loadvar(name)

    def delvar(self, name: str) -> None:
        if name not in self.borrowing.borrowed:
            super().delvar(name)

    def _loan(self, name: str) -> Value:
        if name not in self.loans:
            self.loans[name] = self.alloca(name, self.typeof(name))
        return self.loans[name]


@lower_cast(Kind, types.Boolean)  # type: ignore[untyped-decorator]
def _condition(context: Any, builder: Any, kind: Kind, _: Any, value: Value) -> Value:
    if isinstance(kind, Known):
        return llvm.IntType(1)(bool(kind.value))
    return builder.icmp_unsigned("!=", value, value.type(0))
