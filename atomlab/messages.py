"""Standard error, for messages that are never worth a run: its disk may be full, or it be gone."""

import sys
from contextlib import suppress
from typing import Any


class _Stderr:
    def write(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):  # full, closed, or None
            sys.stderr.write(text)
            sys.stderr.flush()

    def flush(self) -> None:
        """Each write has been flushed."""

    def isatty(self) -> bool:
        with suppress(ValueError, AttributeError):
            return sys.stderr.isatty()
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


stderr = _Stderr()


def say(message: str) -> None:
    """One line, whatever line breaks the message had."""
    stderr.write(f"atomlab: {' '.join(message.split())}\n")
