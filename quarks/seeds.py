"""Seeds. All randomness grows from a seed that the caller passes in."""

from __future__ import annotations

from hashlib import blake2b

import numpy as np

from quarks.checks import limited, whole


def derive(seed: int, *salt: str | int) -> int:
    """A new seed below 2**32 for the purpose that `salt` names."""
    return _hash(seed, salt, size=4)


def split(seed: int, n: int) -> list[int]:
    """`n` independent seeds, as Python ints below 2**32. A longer split starts the same.

    >>> split(0, 5)[:2] == split(0, 2)
    True
    """
    n = limited(whole("n", n, 0), "seeds")
    seeds: list[int] = generator(seed, "split").integers(2**32, size=n).tolist()
    return seeds


def generator(seed: int, *salt: str | int) -> np.random.Generator:
    """A fresh NumPy generator. Other salts give unrelated draws from the same seed."""
    return np.random.Generator(np.random.SFC64(_hash(seed, salt, size=16)))


def _hash(seed: int, salt: tuple[str | int, ...], size: int) -> int:
    text = "/".join(map(str, (whole("seed", seed, 0), *salt)))
    return int.from_bytes(blake2b(text.encode(), digest_size=size).digest(), "little")
