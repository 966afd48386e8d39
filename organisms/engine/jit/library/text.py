"""Text, for names of things and maps of levels: it compares, indexes, slices and joins."""

from typing import Any

import numpy as np

from organisms.engine.jit.dispatch import by_value, replaces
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
    return ord(letter) if ord(letter) < 128 else fail("isdigit compiles for ASCII only")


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


@replaces(str, split=1)
def _as_text(value: Any) -> Any:
    return value if isinstance(value, str) else Unread()


@replaces(ord)
def code_of(letter: Any) -> Any:
    return int(letter.codes[letter.first]) if letter.size == 1 else fail("ord needs one letter")
