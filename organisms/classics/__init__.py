"""The learners of a first course. Each returns an ordinary net, in float64.

A classifier learns from classes 0, 1, 2, ... and has an output for each: the largest wins.
"""

from organisms.classics.linear import delta_rule, least_squares, logistic_regression, perceptron
from organisms.classics.margins import svm
from organisms.classics.points import k_means, nearest_neighbors
from organisms.classics.trees import Leaf, Split, tree_net

__all__ = [
    "Leaf",
    "Split",
    "delta_rule",
    "k_means",
    "least_squares",
    "logistic_regression",
    "nearest_neighbors",
    "perceptron",
    "svm",
    "tree_net",
]
