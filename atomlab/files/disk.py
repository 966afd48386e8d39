"""Writes that a crash or a full disk cannot leave half done."""

import os
import secrets
from pathlib import Path

DRAFTS = ".*.draft"  # what a killed writer may leave behind


def write_atomically(path: Path, data: bytes) -> None:
    """The file holds either all of `data`, or what it held before."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # the new name is safe only once the folder is synced too
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
