"""Where a value's methods come from: the user's class, the library's, or text written here."""

import dataclasses
import enum
import inspect
from collections.abc import Sequence
from functools import cache
from types import FunctionType
from typing import Any

from organisms.engine.jit import dispatch
from organisms.engine.jit.dispatch import STAND_INS, is_ours, is_users
from organisms.engine.jit.kinds import NEVER, Heap, Refusal, heap_at
from organisms.engine.jit.rewrites import generated

_COMPARISONS = {"__eq__": "==", "__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">="}


class Record:
    """A dict that is only ever used with its literal keys, and so can be stored as an object."""

    names: frozenset[str]

    def get(self: Any, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class Restart(Exception):
    """A dict that was taken for a record has turned out not to be one."""

    def __init__(self, cls: type[Record]) -> None:
        dispatch.world.tables.add(cls.names)


def record_at(site: Any, keys: Sequence[Any]) -> Heap | None:
    if set(map(type, keys)) != {str} or frozenset(keys) in dispatch.world.tables:
        return None
    return heap_at(site, _record_class(frozenset(keys)))


@cache
def _record_class(names: frozenset[str]) -> type:
    return type("dict", (Record,), {"names": names, "__module__": __name__})


def is_record(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, Record)


def lookup(cls: Any, name: str, after: type | None = None) -> Any:
    """A class's attribute, or else `NEVER`. With `after`, what `super` finds in that class."""
    if is_record(cls) and name != "get":
        if name != "__eq__":
            raise Restart(cls)
        return _written(cls, name, _record_equality, cls)
    if name == "_replace" and hasattr(cls, "_fields"):
        return _written(cls, name, _replacing, cls)
    bases = getattr(cls, "__mro__", ())
    owners = [
        x for base in bases for x in (STAND_INS[base].__mro__ if base in STAND_INS else [base])
    ]
    for owner in owners[owners.index(after) + 1 :] if after in owners else owners:
        if name in vars(owner) and (is_ours(owner) or is_users(owner)):
            found = vars(owner)[name]
            if not isinstance(found, FunctionType):
                return found
            if "__create_fn__" in found.__code__.co_qualname:
                return _written(owner, name, _dataclass_method, owner, name, found)
            if is_ours(found) or is_users(found):
                return found
    return NEVER


def check_class(cls: type) -> None:
    if issubclass(cls, enum.Enum):
        return
    for hook in ("__getattr__", "__getattribute__", "__del__", "__new__"):
        if lookup(cls, hook) is not NEVER:
            raise Refusal(f"a class with {hook} does not compile. Use plain attributes")
    for base in cls.__mro__[1:-1]:
        if not (is_users(base) or is_ours(base) or base.__name__ in ("ABC", "Generic", "Protocol")):
            raise Refusal(f"a class built on {base.__name__} does not compile. Hold one in a field")


def _written(cls: type, name: str, write: Any, *arguments: Any) -> Any:
    if (cls, name) not in dispatch.world.written:
        dispatch.world.written[cls, name] = write(*arguments)
    return dispatch.world.written[cls, name]


def _record_equality(cls: type[Record]) -> FunctionType:
    a, b = ("".join(f"{x}[{key!r}], " for key in sorted(cls.names)) for x in "ab")
    text = f"def equal(a, b):\n if isinstance(b, dict): return len(a) == len(b) and ({a}) == ({b})"
    return generated(f"{text}\n return NotImplemented", {})


def _replacing(cls: Any) -> FunctionType:
    parameters = ", ".join(f"{name}=_same" for name in cls._fields)
    values = ", ".join(f"_self.{name} if {name} is _same else {name}" for name in cls._fields)
    text = f"def replace(_self, *, {parameters}): return _cls({values})"
    return generated(text, {"_cls": cls, "_same": NotImplemented})


def _dataclass_method(cls: Any, name: str, original: FunctionType) -> FunctionType:
    fields = dataclasses.fields(cls)
    if name == "__init__":
        return _dataclass_init(cls, fields, original)
    a, b = ("".join(f"{x}.{field.name}, " for field in fields if field.compare) for x in "ab")
    if name not in _COMPARISONS:
        raise Refusal(f"a dataclass's {name} does not compile")
    text = f"def compare(a, b):\n if type(a) is type(b): return ({a}) {_COMPARISONS[name]} ({b})"
    return generated(f"{text}\n return NotImplemented", {})


def _dataclass_init(cls: Any, fields: Any, original: FunctionType) -> FunctionType:
    self, *parameters = inspect.signature(original).parameters.values()
    if not {p.name for p in parameters} <= {field.name for field in fields}:
        raise Refusal("InitVar does not compile. Write __init__")
    namespace = {"_store": object.__setattr__, "_unset": dataclasses._HAS_DEFAULT_FACTORY}  # type: ignore[attr-defined]
    bare = [p.replace(annotation=p.empty, default=p.empty) for p in (self, *parameters)]
    lines = [f"def __init__{inspect.Signature(bare)}:", " pass"]
    for field in fields:
        name, store = field.name, f"_store({self.name}, {field.name!r}, {{}})".format
        if field.default_factory is not dataclasses.MISSING:
            namespace[f"_{name}_factory"] = field.default_factory
            test = f"{name} is _unset" if field.init else "True"
            lines += [f" if {test}: {store(f'_{name}_factory()')}", f" else: {store(name)}"]
        elif field.init:
            lines.append(f" {store(name)}")
    lines += [f" {self.name}.__post_init__()"] * hasattr(cls, "__post_init__")
    function = generated("\n".join(lines), namespace)
    function.__defaults__, function.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
    return function
