"""Values as JSON trees whose leaves may be tensors. Code is only ever named, never stored.

The names of the classes below, and of their fields, are part of the file format.
"""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from atoms import Activation, as_activation
from atoms.activations import ACTIVATIONS
from molecules import Dense, Dropout, Layer, Normalize, Radial, Recurrent
from organisms import Loss, Net, Run, Training, crossover, mutate, select
from organisms.descent.losses import LOSSES
from organisms.descent.optimizers import Adam, RmsProp, Sgd
from organisms.descent.schedules import CosineDecay, ExponentialDecay
from organisms.descent.training import Recipe
from organisms.evolution.champions import Champion
from organisms.evolution.run import Plan
from organisms.evolution.strategies.annealing import Anneal
from organisms.evolution.strategies.covariance import Cma
from organisms.evolution.strategies.genetic_algorithm import Genetic
from organisms.evolution.strategies.mirrored import Ars, OpenAiEs, Pgpe
from organisms.evolution.strategies.separable import Snes
from organisms.history import Log
from organisms.network import Anatomy
from quarks import Array, sealed
from quarks.checks import whole
from quarks.initializers import INITIALIZERS

_CLASSES = (
    *(Net, Anatomy, Dense, Recurrent, Radial, Normalize, Dropout),
    *(Run, Plan, Champion, Genetic, Cma, OpenAiEs, Pgpe, Snes, Ars, Anneal),
    *(Training, Recipe, Sgd, RmsProp, Adam, CosineDecay, ExponentialDecay),
)
_BUILT_IN: dict[str, Mapping[str, Any]] = {
    "class": {kind.__name__: kind for kind in _CLASSES},
    "activation": ACTIVATIONS,
    "loss": LOSSES,
    "function": INITIALIZERS | {f.__name__: f for f in (mutate, crossover, select)},
}


class MissingCustom(Exception):
    """Its message is the name that `custom` lacks."""


class Encoder:
    def __init__(self) -> None:
        self.tensors: dict[str, Array] = {}
        self._custom: dict[str, Any] = {}

    def encode(self, x: Any, path: str) -> Any:
        """`path`, such as "champion.net.weights", names the tensors and the errors."""
        if isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "biuf":
            while path in self.tensors or path in ("", "__metadata__"):
                path += "_"
            self.tensors[path] = np.asarray(x, order="C")  # safetensors garbles any other order
            return {"array" if isinstance(x, np.ndarray) else "scalar": path}
        if x is None or isinstance(x, bool | int | float | str):
            return x
        if type(x) in (list, tuple):
            items = list(self._each(dict(enumerate(x)), path).values())
            return items if type(x) is list else {"tuple": items}
        if isinstance(x, Mapping):
            return {"dict": [[self.encode(k, path), v] for k, v in self._each(x, path).items()]}
        if isinstance(x, Log):
            return {"history": self._each(x.columns(), "history")}
        if isinstance(x, partial):
            return {"partial": self.encode([x.func, x.args, x.keywords], path)}
        if isinstance(x, Activation | Loss):
            kind = "activation" if isinstance(x, Activation) else "loss"
            plain = dataclasses.replace(
                x, settings=getattr(_BUILT_IN[kind].get(x.name), "settings", ())
            )
            return self._name(kind, x.name, plain, path) | {
                "settings": self.encode(x.settings, path)
            }
        if inspect.isroutine(x) or isinstance(x, np.ufunc):
            return self._name("function", x.__name__, x, path)
        fields = self._each(_fields(x, path), path)
        return self._name("class", type(x).__name__, type(x), path) | {"fields": fields}

    def _each(self, items: Mapping[Any, Any], path: str) -> dict[Any, Any]:
        return {k: self.encode(v, f"{path}.{k}".lstrip(".")) for k, v in items.items()}

    def _name(self, kind: str, name: str, code: Any, path: str) -> dict[str, Any]:
        if _BUILT_IN[kind].get(name) == code:
            return {kind: name}
        if name == "<lambda>" or self._custom.setdefault(name, code) != code:
            raise ValueError(
                f"Cannot save {path}: a file knows your code only by its name, and {name} is not "
                "a name of its own. Define it with def, under a name that nothing else has."
            )
        return {kind: name, "custom": True}


@dataclasses.dataclass
class Decoder:
    tensors: dict[str, Array]
    custom: Mapping[str, Any]

    def decode(self, tree: Any) -> Any:
        match tree:
            case list():
                return [self.decode(item) for item in tree]
            case {"array": name}:
                return sealed(self.tensors[name])
            case {"scalar": name}:
                return self.tensors[name][()]
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"history": columns}:
                return Log((self._each(columns),) if columns else ())
            case {"partial": parts}:
                function, args, keywords = self.decode(parts)
                return partial(function, *args, **keywords)
            case {"activation": _, "settings": settings}:
                activation = as_activation(self._code("activation", tree))
                return dataclasses.replace(activation, settings=self.decode(settings))
            case {"loss": _, "settings": settings}:
                return dataclasses.replace(self._code("loss", tree), settings=self.decode(settings))
            case {"function": _}:
                return self._code("function", tree)
            case {"class": _, "fields": fields}:
                return _checked(_build(self._code("class", tree), self._each(fields)))
            case dict():
                raise ValueError(f"an entry has the unknown keys {list(tree)[:5]}")
        return tree

    def _each(self, trees: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(tree) for name, tree in trees.items()}

    def _code(self, kind: str, tree: dict[str, Any]) -> Any:
        if tree.get("custom") and tree[kind] not in self.custom:
            raise MissingCustom(tree[kind])
        return (self.custom if tree.get("custom") else _BUILT_IN[kind])[tree[kind]]


def _fields(x: Any, path: str) -> dict[str, Any]:
    if dataclasses.is_dataclass(x) and not isinstance(x, type):
        kept = [f.name for f in dataclasses.fields(x) if f.init and f.metadata.get("saved", True)]
        return {name: getattr(x, name) for name in kept}
    if hasattr(x, "_asdict"):
        return dict(x._asdict())
    if hasattr(x, "__dict__") and x.__new__ == object.__new__:  # all of it is in its attributes
        return dict(vars(x))
    raise ValueError(
        f"Cannot save {path or 'this'}, a {type(x).__name__}. Files hold arrays, numbers, text, "
        "named functions, and tuples, lists, dicts and dataclasses of those."
    )


def _build(kind: Any, fields: dict[str, Any]) -> Any:
    kind = kind if isinstance(kind, type) else type(kind)  # an instance stands for its class
    if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
        return kind(**fields)
    thing = object.__new__(kind)
    vars(thing).update(fields)
    return thing


def _checked(x: Any) -> Any:
    """A checksum shows that a file is whole, not that its author told the truth."""
    if isinstance(x, Dense | Radial) and not isinstance(x.activation, Activation):
        raise ValueError(f"{x.activation!r} is not an activation")
    if isinstance(x, Normalize) and np.shape([x.mean, x.spread]) != (2, len(x.mean)):
        raise ValueError("a normalize layer's means and spreads do not pair up")
    if isinstance(x, Anatomy):
        whole("inputs", x.inputs)
        if not x.layers or not all(isinstance(layer, Layer) for layer in x.layers):
            raise ValueError("a net's layers are not layers")
    if isinstance(x, Net):
        count, weights = sum(x.anatomy.counts), x.weights
        if weights.shape[-1:] != (count,) or weights.ndim > 2 or weights.dtype.char not in "fd":
            raise ValueError(f"{count} weights are needed, not {weights.dtype} {weights.shape}")
    return x
