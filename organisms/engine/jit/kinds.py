"""Numba types for Python's values. Each value keeps the very class that it has in Python.

Where Numba would make a float of an int, a variable that may hold either has a `Union` type.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import count
from typing import Any, ClassVar

import numpy as np
from numba import from_dtype, types
from numba.extending import models, register_model

_DEEPEST = 12
_serial = count()


class Refusal(Exception):
    """What cannot be compiled, and how to write it. `place` is the user's file and line."""

    place: tuple[str, int] | None = None


class Kind(types.Type):  # type: ignore[misc]
    cls: Any
    depth = 0

    def __init__(self, cls: Any, key: Any) -> None:
        self.cls, self._key, self._hash = cls, key, hash(key)
        super().__init__(getattr(cls, "__name__", "function"))

    @property
    def key(self) -> Any:
        return self._key

    def __hash__(self) -> int:
        return self._hash


class Known(Kind):
    """A value that is known while compiling, such as 3, None or a function. It takes no room."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(type(value), (type(value), value if type(value) in _SMALL else id(value)))


class Number(Kind):
    def __init__(self, cls: type) -> None:
        self.dtype: np.dtype[Any] = np.dtype(cls)
        if self.dtype.kind not in "biuf" or self.dtype in (np.float16, np.uint64, np.longdouble):
            raise Refusal(f"{self.dtype} numbers do not compile. Use int or float")
        self.real = self.dtype.kind == "f"
        self.numba = types.uint8 if self.dtype.kind == "b" else from_dtype(self.dtype)
        super().__init__(cls, cls)


class Tuple(Kind):
    """A fixed number of items, passed by value: a tuple, a slice, a range, a view of an array."""

    def __init__(self, items: Iterable[Kind], cls: Any = tuple) -> None:
        self.items = tuple(items)
        self.depth = 1 + max((item.depth for item in self.items), default=0)
        if self.depth > _DEEPEST:
            raise Refusal("tuples that nest without end do not compile. Use a list")
        super().__init__(cls, (cls, self.items))


@dataclass(frozen=True)
class Bound:
    """The class of a function with its first arguments, of which the last have these names."""

    names: tuple[str, ...] = ()


class Union(Kind):
    """Any one of its members, with a tag that says which."""

    def __init__(self, members: Iterable[Kind]) -> None:
        # Zeroed memory has the first tag, and so reads as unbound.
        self.members = tuple(sorted(members, key=lambda kind: (kind != UNBOUND, kind.name)))
        self.depth = max(member.depth for member in self.members)
        self.slots = list(dict.fromkeys(filter(None, map(slot_of, self.members))))
        super().__init__(None, self.members)
        self.name = " or ".join(member.name for member in self.members)


class Heap(Kind):
    """A list or an object. What its fields hold is learned from all the code that stores in them.

    A list's one field is its ITEM. Two heaps that meet in one variable become one.
    """

    reads: ClassVar[dict[Field, Kind]] = {}  # by the function being typed
    writes: ClassVar[set[Field]] = set()  # what the statement being typed may overwrite

    def __init__(self, cls: Any) -> None:
        self._fields: dict[str, Kind] = {}
        self._parent: Heap | None = None
        super().__init__(cls, next(_serial))

    @property
    def root(self) -> Heap:
        return self if self._parent is None else self._parent.root

    @property
    def fields(self) -> dict[str, Kind]:
        return self.root._fields

    def read(self, name: str) -> Kind:
        """A function that has read a field is typed again if that field widens."""
        kind = self.fields.get(name, NEVER)
        Heap.reads.setdefault((self, name), kind)
        return kind

    def widen(self, name: str, kind: Kind) -> None:
        wider = join(self.fields.get(name, NEVER), kind)
        self.fields[name] = join(self.fields.get(name, NEVER), wider)  # joining may merge heaps

    def merge(self, other: Heap) -> None:
        older, newer = sorted([self.root, other.root], key=lambda heap: heap.key)
        if older is not newer:
            newer._parent = older
            for name, kind in list(newer._fields.items()):
                older.widen(name, kind)


Field = tuple[Heap, str]


class _Nothing:
    """Stands for no value."""


_SMALL = (bool, int, str)
ITEM = "item"
NEVER = Known(_Nothing())  # of what no episode gets past, as far as is known yet
UNBOUND, NONE = Known(_Nothing()), Known(None)
BOOL, INT, FLOAT = Number(bool), Number(int), Number(float)
_POINTER = Heap(object)

sites: dict[Any, Heap] = {}  # a heap for each place that makes one, in this compilation


def heap_at(site: Any, cls: Any) -> Heap:
    if (site, cls) not in sites:
        sites[site, cls] = Heap(cls)
    return sites[site, cls]


@cache
def buffer_of(item: Number) -> Heap:
    """The cells of arrays and of text, which never widen."""
    heap = Heap(list)
    heap.fields[ITEM] = item
    return heap


TEXT = Tuple([buffer_of(Number(np.int32)), INT, INT], str)


def widened(kind: Kind) -> Kind:
    """The type that a known number or text has once it is stored."""
    if isinstance(kind, Known) and kind.cls in _SMALL:
        return {bool: BOOL, int: INT, str: TEXT}[kind.cls]
    return kind


def members(kind: Kind) -> tuple[Kind, ...]:
    return kind.members if isinstance(kind, Union) else () if kind == NEVER else (kind,)


def one_of(kinds: Iterable[Kind]) -> Kind:
    return reduce(join, [NEVER, *kinds])


def bound(kind: Kind) -> Kind:
    """Without the case that it was never assigned."""
    if UNBOUND not in members(kind):
        return kind
    return one_of(member for member in members(kind) if member != UNBOUND)


def is_list(kind: Kind) -> bool:
    """A list, or a tuple whose length is known only when it is made."""
    return isinstance(kind, Heap) and kind.cls in (list, tuple)


def holds_heap(kind: Kind) -> bool:
    parts = (
        kind.items if isinstance(kind, Tuple) else kind.members if isinstance(kind, Union) else ()
    )
    return isinstance(kind, Heap) or any(map(holds_heap, parts))


def family(kind: Kind) -> Any:
    """Members of one family can be one type. A union has at most one of each."""
    if isinstance(kind, Tuple) and isinstance(kind.cls, Bound):
        return kind.cls, kind.items[0], len(kind.items)
    return kind.cls if isinstance(kind, Heap | Tuple) and kind.cls is not np.ndarray else kind


def join(first: Kind, second: Kind) -> Kind:
    """The narrowest type that holds both. If the first does, that very type."""
    if first == second or NEVER in (first, second):
        return second if first == NEVER else first
    found: dict[Any, Kind] = {}
    for member in map(widened, members(first) + members(second)):
        key = family(member)
        found[key] = _merged(found.get(key, member), member)
    return Union(found.values()) if len(found) > 1 else found.popitem()[1]


def _merged(first: Kind, second: Kind) -> Kind:
    if first == second:
        return first
    if isinstance(first, Heap) and isinstance(second, Heap):
        first.merge(second)
        return first
    fixed = [kind for kind in (first, second) if isinstance(kind, Tuple)]
    if len(fixed) == 2 and len(fixed[0].items) == len(fixed[1].items):
        return Tuple(map(join, fixed[0].items, fixed[1].items), first.cls)
    heaps = [kind for kind in (first, second) if isinstance(kind, Heap)]
    heap = heaps[0] if heaps else heap_at((first, second), tuple)
    heap.widen(ITEM, one_of(item for kind in fixed for item in kind.items))
    return heap


def slot_of(member: Kind) -> Kind | None:
    """Where a union keeps this member."""
    if isinstance(member, Number):
        return FLOAT if member.real else INT
    return None if isinstance(member, Known) else _POINTER if isinstance(member, Heap) else member


def _struct(manager: Any, kind: Kind, parts: Iterable[Any]) -> Any:
    return models.StructModel(manager, kind, [(f"f{n}", part) for n, part in enumerate(parts)])


register_model(Known)(lambda manager, kind: _struct(manager, kind, []))
register_model(Tuple)(lambda manager, kind: _struct(manager, kind, kind.items))
register_model(Union)(lambda manager, kind: _struct(manager, kind, [types.int32, *kind.slots]))
register_model(Number)(lambda manager, kind: manager[kind.numba])
register_model(Heap)(lambda manager, kind: manager[types.MemInfoPointer(types.voidptr)])
