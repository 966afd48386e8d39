"""A `Program` is one LLVM function being written: its arguments, loops and memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from organisms.engine.fallback import Uncompilable
from organisms.engine.values import Value, type_name


class Program:
    """The body of a Python `for` over `code.range` runs once, and writes the body of a loop."""

    def __init__(self) -> None:
        self.arguments: dict[str, np.dtype[Any] | None] = {}  # arrays, or None for an integer
        self.bytes = {"private": 0, "shared": 64}  # the first cache line holds the stop flag
        self._top: list[str] = []
        self._body: list[str] = []
        self._declared: set[str] = set()
        self._numbers = count()
        self.rebinds = False

    def __str__(self) -> str:
        kinds = ["i64" if dtype is None else "ptr" for dtype in self.arguments.values()]
        arguments = [f"{kind} %{name}" for kind, name in zip(kinds, self.arguments, strict=True)]
        head = f"define void @kernel({', '.join(arguments)}, ptr %shared, ptr noalias %private) {{"
        return "\n".join([*sorted(self._declared), head, *self._top, *self._body, "ret void }"])

    @property
    def instructions(self) -> int:
        return len(self._body)

    def integer(self, name: str) -> Any:
        """An argument of the kernel."""
        self.arguments[name] = None
        return Value(self, f"%{name}", np.int64)

    def array(self, name: str, dtype: Any) -> Buffer:
        """An argument of the kernel: a C-ordered array, indexed flat."""
        self.arguments[name] = np.dtype(dtype)
        return Buffer(self, f"%{name}", np.dtype(dtype))

    def scratch(self, dtype: Any, size: int, shared: bool = False) -> Buffer:
        """Zeroed memory for one call, starting on a cache line: a thread's own, or `shared`."""
        name, pool = f"%s{next(self._numbers)}", "shared" if shared else "private"
        self._top.append(f"{name} = getelementptr i8, ptr %{pool}, i64 {self.bytes[pool]}")
        self.bytes[pool] += -(-size * np.dtype(dtype).itemsize // 64) * 64
        return Buffer(self, name, np.dtype(dtype))

    def variable(self, first: Any) -> Buffer:
        """A register that loops can carry: read and assign its `.value`."""
        first = first if isinstance(first, Value) else self.value(first, type(first))
        name = f"%v{next(self._numbers)}"
        self._top.append(f"{name} = alloca {first.type}")
        variable = Buffer(self, name, first.dtype, first.width)
        variable.value = first
        return variable

    def value(self, x: Any, dtype: Any, width: int = 1) -> Any:
        """A number or a `Value`, in this type, repeated to this width."""
        if not isinstance(x, Value):
            if np.ndim(x):
                raise Uncompilable(f"it computes with an array of shape {np.shape(x)}")
            text = _literal(np.dtype(dtype).type(x))
            text = text if width == 1 else f"splat ({type_name(dtype, 1)} {text})"
            return Value(self, text, dtype, width)
        return x.astype(dtype).repeated(width)

    def lane_numbers(self, width: int) -> Any:
        return Value(self, f"<{', '.join(f'i64 {n}' for n in range(width))}>", np.int64, width)

    def emit(self, instruction: str, dtype: Any, width: int = 1) -> Any:
        name = f"%r{next(self._numbers)}"
        self.write(f"{name} = {instruction}")
        return Value(self, name, dtype, width)

    def write(self, *lines: str) -> None:
        self._body += lines

    def call(
        self, name: str, dtype: Any, width: int, operands: Sequence[Value], flags: str = ""
    ) -> Any:
        function = f"{type_name(dtype, width)} @llvm.{name}"
        self._declared.add(f"declare {function}({', '.join(x.type for x in operands)})")
        return self.emit(f"call {flags} {function}({', '.join(map(str, operands))})", dtype, width)

    @contextmanager
    def as_numbers(self) -> Iterator[None]:
        """Here `x += 1` makes a new value, as for a number, and not as for an array."""
        self.rebinds = True
        try:
            yield
        finally:
            self.rebinds = False

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        n = next(self._numbers)
        self.write(f"br {condition}, label %then{n}, label %after{n}", f"then{n}:")
        yield
        self.write(f"br label %after{n}", f"after{n}:")

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        n = next(self._numbers)
        self.write(f"br label %test{n}", f"test{n}:")
        self.write(f"br {condition()}, label %body{n}, label %after{n}", f"body{n}:")
        yield
        self.write(f"br label %test{n}", f"after{n}:")

    def poll(self) -> None:
        """Return at once if the stop flag is set, as it is by Ctrl-C. For every long loop."""
        flag = self.emit("load atomic i64, ptr %shared monotonic, align 8", np.int64)
        with self.when(flag != 0):
            self.write("ret void", f"dead{next(self._numbers)}:")

    def range(self, stop: Any, step: int = 1) -> Iterator[Any]:
        index = self.variable(0)
        with self.as_long_as(lambda: index.value < stop):
            yield index.value
            index.value += step

    def tiles(self, total: int, size: int) -> Iterator[tuple[Any, int]]:
        """(first, how many): a loop over the whole tiles, and then what is left over."""
        if total >= size:
            for first in self.range(total - total % size, size):
                yield first, size
        if total % size:
            yield total - total % size, total % size


@dataclass
class Buffer:
    """Memory. An item is `width` numbers in a row; `buffer + n` starts n items on."""

    code: Program
    name: str
    dtype: np.dtype[Any]
    width: int = 1

    def wide(self, width: int) -> Buffer:
        """The same memory in items of this width."""
        return replace(self, width=width)

    def __add__(self, items: Any) -> Buffer:
        index = self.code.value(items, np.int64)
        address = f"getelementptr inbounds {self._type}, ptr {self.name}, {index}"
        return replace(self, name=self.code.emit(address, np.int64).name)

    def __getitem__(self, index: Any) -> Any:
        return (self + index).value

    def __setitem__(self, index: Any, x: Any) -> None:
        (self + index).value = x

    @property
    def value(self) -> Any:
        """The first item."""
        return self.code.emit(f"load {self._type}, {self._place}", self.dtype, self.width)

    @value.setter
    def value(self, x: Any) -> None:
        self.code.write(f"store {self.code.value(x, self.dtype, self.width)}, {self._place}")

    def take_next(self) -> Any:
        """Count up by one, safely between threads, and return the count before."""
        return self.code.emit(f"atomicrmw add ptr {self.name}, i64 1 acq_rel", np.int64)

    def count(self) -> Any:
        """The count that other threads move. All that they wrote before moving it is visible."""
        return self.code.emit(f"load atomic i64, ptr {self.name} acquire, align 8", np.int64)

    def take(self, number: Value) -> Any:
        """Count up only from `number`. Returns whether this thread was the one to do so."""
        swap = f"cmpxchg ptr {self.name}, {number}, {number + 1} monotonic monotonic"
        return self.code.emit(
            f"extractvalue {{i64, i1}} {self.code.emit(swap, bool).name}, 1", bool
        )

    @property
    def _type(self) -> str:
        return type_name(self.dtype, self.width)

    @property
    def _place(self) -> str:
        return f"ptr {self.name}, align {self.dtype.itemsize}"


def _literal(x: Any) -> str:
    if x.dtype.kind == "f":
        return f"0x{int(np.float64(x).view(np.uint64)):016X}"
    return str(x).lower()
