from typing import Any

from organisms.engine import Unsupported


def verified(*args: Any) -> Any:
    raise Unsupported("not yet")


play = audit = verified
