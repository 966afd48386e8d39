"""Independent jobs on all cores. No thread outlives its call, so a fork is always safe."""

import _thread
import os
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """`function` on each job. It pays where the work releases the GIL, as NumPy's loops do."""
    results: list[Any] = [None] * len(jobs)
    waiting, errors = iter(range(len(jobs))), []

    def work(busy: Any) -> None:
        try:
            for index in waiting:
                results[index] = function(jobs[index])
        except BaseException as error:
            errors.append(error)
            list(waiting)  # nobody begins another job
        finally:
            busy.release()

    locks = [_thread.allocate_lock() for _ in range(max(1, min(cores(), len(jobs))))]
    for lock in locks:
        lock.acquire()
    for lock in locks[1:]:  # not `Thread.start`, which waits longer than a small job lasts
        _thread.start_new_thread(copy_context().run, (work, lock))
    work(locks[0])
    for lock in locks:
        lock.acquire()
    if errors:
        raise errors[0]
    return results
