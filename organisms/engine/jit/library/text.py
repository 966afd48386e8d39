"""Text, for names of things and maps of levels: it compares, indexes and slices."""

from typing import Any

from organisms.engine.jit.dispatch import by_value, replaces
from organisms.engine.jit.library.lists import span, within
from organisms.engine.jit.rewrites.forms import fail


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


@replaces(ord)
def code_of(letter: Any) -> Any:
    return int(letter.codes[letter.first]) if letter.size == 1 else fail("ord needs one letter")
