"""Decision trees that scikit-learn grows, as the nets that compute them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from atomlab.extras import require
from organisms import Net
from organisms.classics import Leaf, Split, tree_net
from organisms.classics.parts import read_classes


def decision_tree(x: ArrayLike, y: ArrayLike, *, seed: int = 0, **settings: Any) -> Net:
    """A tree of step neurons, whose outputs are the classes' shares of the row's leaf.

    The `settings`, such as `max_depth`, go to scikit-learn's `DecisionTreeClassifier`.
    """
    x, targets = read_classes(x, y)
    grower = require("sklearn.tree", "data").DecisionTreeClassifier(random_state=seed, **settings)
    tree = grower.fit(x, targets.argmax(axis=1)).tree_
    nodes: dict[int, Split | Leaf] = {}
    for at in reversed(range(tree.node_count)):  # children come after their parents
        below, above = tree.children_left[at], tree.children_right[at]
        if below < 0:
            nodes[at] = Leaf(tree.value[at])
        else:
            nodes[at] = Split(
                tree.feature[at], _edge(tree.threshold[at]), nodes[below], nodes[above]
            )
    return tree_net(x.shape[1], nodes[0])


def _edge(threshold: np.float64) -> float:
    """The largest float64 that goes below, given that scikit-learn first rounds it to float32."""
    low = np.float32(threshold)
    low = np.nextafter(low, -np.inf) if low > threshold else low
    halfway = (float(low) + float(np.nextafter(low, np.inf))) / 2
    return halfway if np.float32(halfway) == low else float(np.nextafter(halfway, -np.inf))
