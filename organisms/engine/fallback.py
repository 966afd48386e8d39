"""Why a job is left to NumPy, and how the user hears of it."""

import inspect
import traceback
import warnings
from collections.abc import Callable
from itertools import takewhile
from types import FrameType
from typing import Any
from weakref import WeakValueDictionary

_LIBRARIES = {"quarks", "atoms", "molecules", "organisms", "atomlab", "numpy"}
_reported: WeakValueDictionary[tuple[int, str], Any] = WeakValueDictionary()


class Uncompilable(ValueError):
    """What the compiled engine lacks."""


class Unsupported(Uncompilable):
    """A kind of job that always runs on NumPy. There is nothing to rewrite, so no warning."""


class FallbackWarning(UserWarning):
    """`engine="auto"` took the slow engine, for a reason that the user can remove."""


def trace(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's NumPy code on `Value`s. If that fails, say where, and what stood in the way."""
    try:
        return function(*arguments)
    except Exception as error:  # a true bug shows itself again on the NumPy engine
        places = [
            f" at {frame.f_code.co_filename}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if not _in_library(frame)
        ]
        raise Uncompilable(f"{what} does not compile{''.join(places[-1:])}: {error}") from error


def warn_once(reason: str, owner: object = None) -> None:
    """Once for each owner, or with none once in this process, at the line that called atomlab."""
    owner = warn_once if owner is None else owner
    if (id(owner), reason) not in _reported:
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        warnings.warn(
            f"Running without the compiled engine, which is many times faster: {reason}. Pass "
            'engine="numpy" to accept that.',
            FallbackWarning,
            stacklevel=1 + len(list(takewhile(_in_library, frames))),
        )
        _reported[id(owner), reason] = owner


def _in_library(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES
