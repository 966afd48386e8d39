"""Hashes. Those of whole numbers and of tuples of them are Python's, and so order a set as it does.

These functions also run in Python, to build the dicts and sets that a module holds.
"""

import enum
from typing import Any

import numpy as np

from organisms.engine.jit.dispatch import replaces
from organisms.engine.jit.rewrites.forms import fail, refuse
from organisms.engine.jit.rules.numbers import wrapping

_MODULUS = 2**61 - 1
# xxHash's primes, as signed numbers.
_FIRST, _SECOND, _FIFTH = (
    11400714785074694791 - 2**64,
    14029467366897019727 - 2**64,
    2870177450012600261,
)


@replaces(split=1)
def hash_of(key: Any) -> int:
    if isinstance(key, (int, np.integer, np.bool_)):
        size = abs(int(key)) % _MODULUS if abs(int(key)) >= _MODULUS else abs(int(key))
        return size if key >= 0 else -2 if size == 1 else -size
    if isinstance(key, (float, np.floating)):
        return hash_of(int(key)) if key % 1 == 0 else int(key % 1000 * 2**40)
    if isinstance(key, str):
        total = 0
        for letter in key:
            total = wrapping(total, 31, ord(letter))
        return total
    if isinstance(key, tuple):
        total = _FIFTH
        for item in key:
            total = wrapping(hash_of(item), _SECOND, total)
            total = wrapping(wrapping(total, 2**31, total >> 33 & 2**31 - 1), _FIRST, 0)
        total = wrapping(total, 1, len(key) ^ _FIFTH ^ 3527539)
        return 1546275796 if total == -1 else total
    if type(key).__hash__ is None:
        refuse("a key is not hashable")
    # Any other object shares one hash, which is right whatever its __eq__ is.
    return hash_of(key.name) if isinstance(key, enum.Enum) else 0


@replaces(split=1)
def is_pythons(key: Any) -> bool:
    """Whether `hash_of` gives what `hash` does."""
    if isinstance(key, tuple):
        return all(is_pythons(item) for item in key)
    if isinstance(key, (float, np.floating)):
        return bool(key % 1 == 0)
    return isinstance(key, (int, np.integer, np.bool_))


@replaces(hash)
def checked_hash(key: Any) -> Any:
    return hash_of(key) if is_pythons(key) else fail("hash compiles for whole numbers and tuples")
