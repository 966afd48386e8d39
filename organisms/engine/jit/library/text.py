"""Text, for names of things and maps of levels: it compares, indexes, slices and joins."""

from typing import Any

import numpy as np

from organisms.engine.jit.dispatch import by_value, failure, replaces, rule
from organisms.engine.jit.kinds import Kind, Known, Number, widened
from organisms.engine.jit.library.lists import span, within
from organisms.engine.jit.rewrites.forms import fail, refuse, text_of
from organisms.engine.jit.rules.sequences import cells_of


@by_value(str)
class Text:
    codes: Any
    first: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return Text(self.codes, self.first + within(index, self.size), 1)
        start, step, count = span(index, self.size)
        if step != 1:
            fail("a slice of text with a step does not compile. Use a list")
        return Text(self.codes, self.first + start, count)

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, str):
            return NotImplemented
        return self.size == len(other) and self.holds(other, 0)

    def __lt__(self: Any, other: Any) -> Any:
        return [ord(letter) for letter in self] < [ord(letter) for letter in other]

    def __gt__(self, other: Any) -> Any:
        return other < self

    def __add__(self: Any, other: Any) -> Any:
        if not isinstance(other, str):
            return NotImplemented
        return "".join((self, other))

    def join(self: Any, parts: Any) -> Any:
        codes = cells_of(np.int32)
        for number, part in enumerate(list(parts)):
            if isinstance(part, Unread):
                return part
            for text in (self, part)[0 if number else 1 :]:
                codes += text.codes[text.first : text.first + text.size]
        return Text(codes, 0, len(codes))

    def __int__(self: Any) -> int:
        number = 0
        for letter in self if self.size else "?":
            if not ord("0") <= ord(letter) <= ord("9"):
                fail("int compiles for text of digits only")
            number = 10 * number + ord(letter) - ord("0")
        return number

    def __mul__(self: Any, times: Any) -> Any:
        return "".join([self] * times)

    __rmul__ = __mul__

    def strip(self: Any, letters: Any = None) -> Any:
        kept = [at for at, letter in enumerate(self) if not _is_among(letter, letters)]
        return self[kept[0] : kept[-1] + 1] if kept else ""

    def split(self: Any, sep: Any = None) -> Any:
        if sep is not None and len(sep) != 1:
            fail("split compiles only for one letter")
        cuts = [at for at, letter in enumerate(self) if _is_among(letter, sep)]
        parts = [self[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(self)], strict=True)]
        return [part for part in parts if part or sep is not None]

    def splitlines(self: Any) -> Any:
        if any(_ascii(letter) < ord(" ") and letter not in "\t\n" for letter in self):
            fail("splitlines compiles only for lines that end in \\n")
        lines = self.split("\n")
        return lines if lines[-1] else lines[:-1]

    def upper(self: Any) -> Any:
        return _shifted(self, "a", "A")

    def lower(self: Any) -> Any:
        return _shifted(self, "A", "a")

    def isdigit(self: Any) -> bool:
        return self.size > 0 and all(ord("0") <= _ascii(letter) <= ord("9") for letter in self)

    def format(self, *values: Any) -> Any:
        return Unread()

    __mod__ = format

    def __contains__(self, part: Any) -> bool:
        return self.find(part) >= 0

    def holds(self, part: Any, start: int) -> bool:
        for n in range(part.size):
            if self.codes[self.first + start + n] != part.codes[part.first + n]:
                return False
        return True

    def find(self, part: Any) -> int:
        return next((at for at in range(self.size - len(part) + 1) if self.holds(part, at)), -1)

    def index(self, part: Any) -> Any:
        return self.find(part) if part in self else fail("a part is not in the text")

    def count(self: Any, part: Any) -> Any:
        if len(part) != 1:
            fail("count compiles only for one letter")
        return sum(letter == part for letter in self)

    def startswith(self, part: Any) -> Any:
        return len(part) <= self.size and self.holds(part, 0)

    def endswith(self, part: Any) -> Any:
        return len(part) <= self.size and self.holds(part, self.size - len(part))


def _ascii(letter: Any) -> int:
    return ord(letter) if ord(letter) < 128 else fail("this method of text compiles for ASCII only")


def _is_among(letter: Any, letters: Any) -> bool:
    """Without `letters`, whether it is white space."""
    if letters is None:
        return 9 <= _ascii(letter) <= 13 or 28 <= ord(letter) <= 32
    return letter in letters


def _shifted(text: Any, old: Any, new: Any) -> Any:
    codes = cells_of(np.int32)
    for code in map(_ascii, text):
        codes.append(np.int32(code + (ord(new) - ord(old)) * (0 <= code - ord(old) < 26)))
    return Text(codes, 0, len(codes))


@by_value()
class Unread:
    """Text that was formatted, as for a log or a frame. It may be kept and passed on, unread."""

    def __add__(self, other: Any) -> Any:
        return self

    def __eq__(self, *others: Any) -> Any:
        refuse("formatted text does not compile where it is read. Use a tuple in its place")

    __radd__ = __add__
    __len__ = __getitem__ = __contains__ = __lt__ = __gt__ = __eq__


@replaces(text_of)
def _formatted(*parts: Any) -> Any:
    return Unread()


@rule(format)
def _format(kind: Kind, spec: Known) -> Any:
    """Only to bail where Python would raise, as for a float and "d"."""
    cls = str if kind.cls is Unread else kind.cls
    try:
        format(cls() if cls is str or isinstance(widened(kind), Number) else None, spec.value)
    except (TypeError, ValueError):
        return failure("a value does not fit its format")
    return _formatted


@replaces(str, split=1)
def _as_text(value: Any) -> Any:
    return value if isinstance(value, str) else Unread()


@replaces(ord)
def code_of(letter: Any) -> Any:
    return int(letter.codes[letter.first]) if letter.size == 1 else fail("ord needs one letter")
