"""Drive a trainer to its end, in sight of whoever watches."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, TypeVar

R = TypeVar("R")


def finish(run: R, steps: Iterable[R], watch: Callable[[R], object] | None) -> R:
    """The last of `steps`. Whatever interrupts them carries the last whole one as `error.run`.

    A watcher may have a method `watching(first_run)`: a context manager around all the steps.
    """
    if watch is not None and not callable(watch):
        raise TypeError(f"watch must be a function that takes a run, but got {watch!r}.")
    with getattr(watch, "watching", nullcontext)(run):
        try:
            for run in steps:
                if watch is not None:
                    watch(run)
        except BaseException as error:
            raise attach(error, run=run)  # noqa: B904
    return run


def attach(error: BaseException, **facts: Any) -> BaseException:
    """The same error, with these as attributes and a note that says so."""
    vars(error).update(facts)
    error.add_note(f"This error carries {' and '.join(f'error.{name}' for name in facts)}.")
    return error


def settings_for(trainer: Any, given: dict[str, Any]) -> dict[str, Any]:
    """A trainer's settings with its defaults filled in, for its lazy twin, which has no watcher."""
    defaults = {name: value for name, value in trainer.__kwdefaults__.items() if name != "watch"}
    if unknown := set(given) - set(defaults):
        raise TypeError(f"Unknown setting {unknown.pop()!r}. Choose from: {', '.join(defaults)}.")
    return defaults | given
