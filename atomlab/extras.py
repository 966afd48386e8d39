"""Optional packages load on first use. A missing one says how to install it."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, which the extra called `extra` installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}. Install it with: pip install 'atomlab[{extra}]'",
            name=error.name,
        ) from None
