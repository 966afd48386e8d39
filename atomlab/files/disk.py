"""Writes that a crash or a full disk cannot leave half done."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".*.draft"  # what a killed writer may leave behind

# How a network share, a memory stick or a container's mount says that it does not do that.
_NOT_OFFERED = {errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS}
_NOT_OFFERED |= {errno.EACCES, errno.EPERM, errno.EBADF}


def write_atomically(path: Path, data: bytes) -> None:
    """The file holds either all of `data`, or what it held before."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            if path.is_file():
                with _if_offered():
                    draft.chmod(path.stat().st_mode)
            file.write(data)
            file.flush()
            with _if_offered():
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with _if_offered():  # the new name is safe only once the folder is synced too
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _if_offered() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise
