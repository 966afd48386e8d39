"""A decision tree is a net of step neurons: one for each question, then one for each leaf."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from molecules import dense
from organisms.classics.parts import assemble, check_square
from organisms.descent.data import finite
from organisms.network import Net
from quarks.checks import limited, number, whole

Path = dict[int, int]  # question -> 1 for above its threshold, -1 for not


@dataclass(frozen=True, eq=False)
class Leaf:
    """The outputs for the rows that end here."""

    outputs: ArrayLike


@dataclass(frozen=True, eq=False)
class Split:
    """A row goes to `above` if its value in `column` exceeds `threshold`, and else to `below`."""

    column: int
    threshold: float
    below: Split | Leaf
    above: Split | Leaf


def tree_net(inputs: int, tree: Split | Leaf) -> Net:
    """The net that computes this tree exactly.

    >>> from organisms import forward
    >>> forward(tree_net(1, Split(0, 2.5, Leaf([10]), Leaf([20]))), [[2], [3]]).tolist()
    [[10.0], [20.0]]
    """
    splits, leaves, paths = _walk(tree)
    check_square("A tree's net", len(leaves), "leaves", "Limit the tree's depth or its leaves.")
    answers = finite("The leaves' outputs", [np.ravel(leaf.outputs) for leaf in leaves]).T

    # A tree that is one leaf asks nothing, but a layer needs a neuron.
    questions = np.zeros((max(len(splits), 1), limited(whole("inputs", inputs), "inputs") + 1))
    for neuron, split in zip(questions, splits, strict=False):
        if whole("A split's column", split.column, 0) >= inputs:
            raise ValueError(f"The columns are 0 to {inputs - 1}, but a split has {split.column}.")
        neuron[split.column], neuron[-1] = 1, -number("A threshold", split.threshold)

    # A leaf's neuron is an AND: its sum is 1/2 on its own path, and any wrong turn takes 1 away.
    ands = np.zeros((len(leaves), len(questions) + 1))
    for neuron, path in zip(ands, paths, strict=True):
        neuron[list(path)] = list(path.values())
        neuron[-1] = 0.5 - (neuron > 0).sum()

    steps = [dense(len(questions), "step"), dense(len(ands), "step")]
    return assemble(inputs, [*steps, dense(len(answers), bias=False)], [questions, ands, answers])


def _walk(tree: Split | Leaf) -> tuple[list[Split], list[Leaf], list[Path]]:
    splits: list[Split] = []
    leaves, paths = [], []
    waiting: list[tuple[Split | Leaf, Path]] = [(tree, {})]
    while waiting:
        node, path = waiting.pop()
        if isinstance(node, Leaf):
            leaves.append(node)
            paths.append(path)
        elif isinstance(node, Split):
            question = len(splits)
            splits.append(node)
            waiting += [(node.above, path | {question: 1}), (node.below, path | {question: -1})]
        else:
            raise TypeError(f"A tree is made of Split and Leaf, but got {node!r}.")
    return splits, leaves, paths
