"""What a world reads from its module or closure: the type of such a value, and its frozen form."""

from __future__ import annotations

import enum
import inspect
from functools import partial
from types import MethodType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir

from organisms.engine.jit import dispatch
from organisms.engine.jit.classes import check_class, record_at
from organisms.engine.jit.code import CONSTANT, LIST, POINTER, STATUS, WORD, Code, Value, item_of
from organisms.engine.jit.dispatch import STAND_INS, Step, is_users
from organisms.engine.jit.kinds import (
    ITEM,
    UNBOUND,
    Bound,
    Heap,
    Kind,
    Known,
    Number,
    Refusal,
    Tuple,
    Union,
    buffer_of,
    family,
    heap_at,
    is_list,
    one_of,
    slot_of,
    widened,
)

LONGEST_TUPLE = 64  # a longer one lies on the heap
_MOST_ITEMS = 1_000_000


class Cells:
    """The numbers of an array or of a text."""

    def __init__(self, array: Any) -> None:
        self.array = np.ravel(array)


def given(value: Any) -> Step:
    kind = kind_of(value)
    return dispatch.lent(kind, lambda code, *_: constant(code, kind, value))


def kind_of(value: Any) -> Kind:
    if value is None or type(value) in (bool, int, str):
        return Known(value)
    if type(value) is float or isinstance(value, np.number | np.bool_):
        return Number(type(value))
    if isinstance(value, Cells):
        _limited(value.array)
        return buffer_of(Number(value.array.dtype.type))
    if id(value) not in dispatch.world.constants:
        dispatch.world.constants[id(value)] = value, *_taken_apart(value)
        _, kind, parts = dispatch.world.constants[id(value)]
        if isinstance(kind, Heap):  # filled only now, since it may hold itself
            for name, part in parts.items():
                held = part if is_list(kind) else [part]
                kind.widen(name, one_of(widened(kind_of(x)) for x in _limited(held)))
    return dispatch.world.constants[id(value)][1]


def _taken_apart(value: Any) -> tuple[Kind, Any]:
    cls = type(value)
    if cls is list or (cls is tuple and len(value) > LONGEST_TUPLE):
        return heap_at(id(value), cls), {ITEM: value}
    if isinstance(value, tuple) and (cls is tuple or hasattr(cls, "_fields")):
        return _fixed(value, cls)
    if cls is slice:
        return _fixed((value.start, value.stop, value.step), slice)
    if cls is MethodType:
        return _fixed((value.__func__, value.__self__), Bound())
    if cls is partial and value not in dispatch.RULES:
        parts = value.func, *value.args, *value.keywords.values()
        return _fixed(parts, Bound(tuple(value.keywords)))
    if cls is dict and (record := record_at(id(value), list(value))):
        return record, value
    if hasattr(stand_in := STAND_INS.get(cls), "frozen"):
        fields = stand_in.frozen(value)  # type: ignore[union-attr]
        if hasattr(stand_in, "_fields"):
            return _fixed(fields, cls)
        return heap_at(id(value), cls), fields
    if isinstance(value, type | ModuleType) or inspect.isroutine(value) or not is_users(cls):
        return Known(value), None
    check_class(cls)
    return heap_at(None, cls), _attributes(value)


def _fixed(parts: Any, cls: Any) -> tuple[Kind, Any]:
    return Tuple((widened(kind_of(part)) for part in parts), cls), parts


def _attributes(thing: Any) -> dict[str, Any]:
    if isinstance(thing, enum.Enum):
        own = {name: x for name, x in vars(thing).items() if not name.startswith("_")}
        return own | {"name": thing.name, "value": thing.value}
    slots = [name for base in type(thing).__mro__ for name in vars(base).get("__slots__", ())]
    names = [name for name in slots if hasattr(thing, name) and not name.startswith("__")]
    return {name: getattr(thing, name) for name in [*getattr(thing, "__dict__", ()), *names]}


def _limited(items: Any) -> Any:
    if len(items) > _MOST_ITEMS:
        raise Refusal(f"a constant may have {_MOST_ITEMS:,} items, but this has {len(items):,}")
    return items


def constant(code: Code, kind: Kind, value: Any) -> Value:
    """`value` as an LLVM constant of a type that holds it."""
    llvm_type = code.type(kind)
    if isinstance(kind, Known):
        return llvm_type(None)
    if isinstance(kind, Number):
        if not kind.real and not -(2**63) <= int(value) < 2**63:
            raise Refusal(f"{value} does not fit 64 bits. Use a smaller number, or a float")
        return llvm_type(float(value) if kind.real else int(value))
    if isinstance(kind, Union):
        own = family(UNBOUND if value is UNBOUND.value else widened(kind_of(value)))
        tag, member = next((n, m) for n, m in enumerate(kind.members) if family(m) == own)
        slot = slot_of(member)
        held = constant(code, slot if isinstance(slot, Number) else member, value)
        return llvm_type(
            [STATUS(tag), *(held if s == slot else code.nothing(s) for s in kind.slots)]
        )
    if isinstance(kind, Tuple):
        parts = _text(value) if kind.cls is str else dispatch.world.constants[id(value)][2]
        return llvm_type([constant(code, *pair) for pair in zip(kind.items, parts, strict=True)])
    assert isinstance(kind, Heap)
    return _on_heap(code, kind, value).bitcast(POINTER)


def _text(text: str) -> tuple[Cells, int, int]:
    if text not in dispatch.world.texts:
        dispatch.world.texts[text] = Cells(np.array(list(map(ord, text)), np.int32))
    return dispatch.world.texts[text], 0, len(text)


def _on_heap(code: Code, heap: Heap, value: Any) -> Value:
    key = "constant", heap.root, id(value)
    if key not in code.unit.made:
        code.unit.made[key] = variable = _variable(code, code.struct(heap))
        header = [WORD(CONSTANT), POINTER(None)]
        if is_list(heap):
            items, count = _items(code, item_of(heap), value)
            variable.initializer = LIST(
                [*header, WORD(count), items, WORD(0), POINTER(None), WORD(0)]
            )
        else:
            parts = dispatch.world.constants[id(value)][2]
            fields = code.layout(heap).items()
            held = [constant(code, kind, parts.get(name, UNBOUND.value)) for name, kind in fields]
            variable.initializer = code.struct(heap)(header + held)
    return code.unit.made[key]


def _items(code: Code, kind: Kind, value: Any) -> tuple[Value, int]:
    if isinstance(value, Cells):
        data = bytearray(value.array.tobytes())
        items, count = ir.ArrayType(ir.IntType(8), len(data))(data), value.array.size
    else:
        count = len(value)
        items = ir.ArrayType(code.type(kind), count)([constant(code, kind, x) for x in value])
    variable = _variable(code, items.type)
    variable.initializer = items
    return variable.bitcast(POINTER), count


def _variable(code: Code, llvm_type: Any) -> Value:
    module = code.unit.module
    variable = ir.GlobalVariable(module, llvm_type, module.get_unique_name("constant"))
    variable.align, variable.global_constant = 16, True
    return variable
