"""Nets as scikit-learn estimators, trained by backprop or by evolution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from atomlab.extras import require
from atoms import ActivationLike
from molecules import Layer, dense, dropout, normalize, standardize
from organisms import (
    Loss,
    Net,
    Optimizer,
    Strategy,
    adam,
    backprop,
    batched,
    deterministic,
    evolve,
    forward,
    openai_es,
    putWeights,
    resume,
    stack,
)
from organisms.classics.parts import through
from organisms.descent.chain_rule import mean_loss
from organisms.descent.data import Data, hold_out, prepare, weighted
from organisms.descent.losses import for_loss
from quarks import Array, flatten, generator
from quarks.checks import known, number, share, whole
from quarks.vectors import unmasked

base = require("sklearn.base", "data")
utils = require("sklearn.utils", "data")
validation = require("sklearn.utils.validation", "data")
multiclass = require("sklearn.utils.multiclass", "data")
available_if = require("sklearn.utils.metaestimators", "data").available_if

_ROWS = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
_by_backprop = available_if(lambda estimator: estimator.trainer == "backprop")


@dataclass(repr=False, eq=False)
class _NetEstimator(base.BaseEstimator):  # type: ignore[name-defined, misc]
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: ActivationLike = "relu"
    trainer: str = "backprop"
    loss: str | Loss | None = None
    standardize: bool = True
    batch_size: int | None = 32
    l1: float = 0.0
    l2: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    patience: int = 10
    random_state: Any = 0
    # For backprop alone:
    epochs: int | None = None
    learning_rate: float = 0.003
    optimizer: Optimizer | None = None
    dropout: float = 0.0
    engine: str = "auto"
    # For evolution alone:
    generations: int = 300
    strategy: Strategy | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "net_")

    def _outputs(self, X: Any) -> Array:
        validation.check_is_fitted(self)
        X = validation.validate_data(self, unmasked(X), reset=False, **_ROWS)
        return forward(self.net_, _filled(X))

    def _read(self, X: Any, y: Any, weight: Any, first: bool, **kind: bool) -> tuple[Array, ...]:
        X, y, weight = map(unmasked, (X, y, weight))
        X, y = validation.validate_data(self, X, y, reset=first, **_ROWS, **kind)
        weight = validation._check_sample_weight(weight, X, ensure_non_negative=True)
        if not weight.any():
            raise ValueError("Every sample weight is zero. At least one row must count.")
        return _filled(X), y, weight

    def _train(self, x: Array, targets: Array, weight: Array, output: str, call: str) -> None:
        """`call` is "fit", or "first" or "next" for the calls of `partial_fit`."""
        known("trainer", self.trainer, ("backprop", "evolution"))
        if self.early_stopping and call != "fit":
            raise ValueError("partial_fit makes one pass, so it needs early_stopping=False.")
        if not weight.all():
            x, targets, weight = x[weight > 0], targets[weight > 0], weight[weight > 0]
        if call == "next":
            self.run_: Any = resume(
                self.run_, x, targets, epochs=1, row_weight=weight, new_data=True
            )
        else:
            seed = self._seed()
            scaling = [standardize(x, weight)] if self.standardize else []
            layers = *scaling, *self._hidden(), dense(targets.shape[1], output)
            net = stack(x.shape[1], *layers, seed=seed, dtype=x.dtype)
            # On few rows, a regressor with a weak penalty learns the noise.
            rows = max(len(x), float(weight.sum()))
            usual = max(1e-4, 1 / rows) if (output, call) == ("identity", "fit") else 1e-4
            l2 = usual if self.l2 is None else number("l2", self.l2, 0)
            if self.trainer == "evolution":
                self.run_ = self._evolve(net, x, targets, weight, seed, l2)
            else:
                epochs = self.epochs if call == "fit" else 1
                self.run_ = self._backprop(net, x, targets, weight, seed, l2, epochs)
        self.history_ = self.run_.history
        self.net_: Net = self.run_.net

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(utils.check_random_state(self.random_state).randint(2**31 - 1))
        return whole("random_state", self.random_state, 0)

    def _hidden(self) -> list[Layer]:
        after = [dropout(self.dropout)] if share("dropout", self.dropout) else []
        sizes = np.atleast_1d(self.hidden_layer_sizes).tolist()
        return [layer for size in sizes for layer in (dense(size, self.activation), *after)]

    def _backprop(
        self,
        net: Net,
        x: Array,
        targets: Array,
        weight: Array,
        seed: int,
        l2: float,
        epochs: int | None,
    ) -> Any:
        return backprop(
            net,
            x,
            targets,
            loss=self.loss,
            optimizer=self.optimizer or adam(self.learning_rate),
            epochs=epochs,
            batch_size=self.batch_size,
            validation=self.validation_fraction if self.early_stopping else None,
            patience=self.patience if self.early_stopping else None,
            row_weight=weight,
            l1=self.l1,
            l2=l2,
            seed=seed,
            engine=self.engine,
        )

    def _evolve(
        self, net: Net, x: Array, targets: Array, weight: Array, seed: int, l2: float
    ) -> Any:
        if self.dropout:
            raise ValueError(f"Evolution needs dropout=0, but got {self.dropout}. Use backprop.")
        data, loss = prepare(net, x, targets, self.loss, weight)
        data = judged = weighted(data)
        if self.early_stopping:
            data, judged = hold_out(
                data, share("validation_fraction", self.validation_fraction), seed
            )
        size = len(data) if self.batch_size is None else whole("batch_size", self.batch_size)
        l1 = number("l1", self.l1, 0)

        def cost(nets: Net, rows: Data) -> Array:
            return mean_loss(Net(for_loss(nets.anatomy, loss), nets.weights), rows, loss)

        def fitness(nets: Net, seed: int) -> Any:
            rows = generator(seed, "batch").choice(len(data), min(size, len(data)), replace=False)
            penalty = l2 / 2 * np.vecdot(nets.weights, nets.weights)
            if l1:
                penalty += l1 * np.abs(nets.weights).sum(axis=-1)
            return -cost(nets, data[rows]) - penalty

        return evolve(
            net,
            batched(fitness),
            judge=replace(
                deterministic(batched(lambda nets, _: -cost(nets, judged))), on_data=True
            ),
            strategy=self.strategy or openai_es(scale=0.05, optimizer=adam(0.005)),
            generations=self.generations,
            patience=self.patience if self.early_stopping else None,
            seed=seed,
        )

    def _partial_call(self) -> str:
        return "next" if self.__sklearn_is_fitted__() else "first"


@dataclass(repr=False, eq=False)
class NetClassifier(base.ClassifierMixin, _NetEstimator):  # type: ignore[name-defined, misc]
    """A net with a softmax output for each of `classes_`. docs/classics.md lists the settings.

    After `fit`, `net_` is an ordinary net that takes raw rows, and `history_` has its losses.
    """

    class_weight: str | dict[Any, float] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, None, "fit")

    @_by_backprop  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call names all `classes`, and fixes the scaling."""
        if classes is None and self._partial_call() == "first":
            raise ValueError("The first partial_fit needs classes=, with every class to come.")
        return self._fit(X, y, sample_weight, classes, self._partial_call())

    def predict_proba(self, X: Any) -> Array:
        return self._outputs(X)

    def predict(self, X: Any) -> Any:
        winners = self._outputs(X).argmax(axis=1)
        return self.classes_[winners]

    def _fit(self, X: Any, y: Any, weight: Any, classes: Any, call: str) -> Self:
        x, y, weight = self._read(X, y, weight, call != "next")
        multiclass.check_classification_targets(y)
        if call != "next":
            self.classes_ = np.unique(y if classes is None else classes)
        if len(self.classes_) < 2:
            raise ValueError(f"y needs two classes or more, but has one class: {self.classes_}.")
        targets = y[:, None] == self.classes_
        if len(strays := y[~targets.any(axis=1)]):
            raise ValueError(f"y holds {strays[0]}, which is not among classes={self.classes_}.")
        self._train(x, targets, weight * self._class_factors(y, targets, weight), "softmax", call)
        return self

    def _class_factors(self, y: Array, targets: Array, weight: Array) -> Any:
        if self.class_weight == "balanced":
            totals = weight @ targets
            return targets @ (1 / np.where(totals > 0, totals, 1))
        factors = utils.compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        return targets @ [number("A class weight", factor, 0) for factor in factors]


class NetRegressor(base.RegressorMixin, _NetEstimator):  # type: ignore[name-defined, misc]
    """A net with an output for each column of `y`. docs/classics.md lists the settings.

    After `fit`, `net_` is an ordinary net that takes raw rows and answers in the units of `y`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, "fit")

    @_by_backprop  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call fixes the scaling."""
        return self._fit(X, y, sample_weight, self._partial_call())

    def predict(self, X: Any) -> Array:
        y = self._outputs(X)
        return y[:, 0] if y.shape[1] == 1 else y

    def _fit(self, X: Any, y: Any, weight: Any, call: str) -> Self:
        x, y, weight = self._read(X, y, weight, call != "next", multi_output=True, y_numeric=True)
        y = _filled(y).reshape(len(x), -1).astype(np.float64)
        if call != "next":
            self._units = standardize(y, weight) if self.standardize else normalize(0, 1)
        self._train(x, through(self._units, y), weight, "identity", call)
        # The net learned standardised targets. Its last layer is linear, so it can undo that.
        *hidden, last = (block for blocks in self.net_.blocks for block in blocks)
        last = last * np.array(self._units.spread)[:, None]
        last[:, -1] += self._units.mean
        self.net_ = putWeights(self.net_, flatten([*hidden, last]).astype(self.net_.weights.dtype))
        return self


def _filled(rows: Any) -> Array:
    """A sparse matrix with its zeros written out."""
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
