"""A perceptron soon gets its own points right. Its error on new ones falls as it sees more."""

import numpy as np

from organisms import forward, perceptron

rng = np.random.default_rng(0)


def points(count, slope):
    """Points in a square, half on each side of a line through its middle."""
    x, y = rng.uniform(-1, 1, (count, 2)), np.arange(count) % 2
    x[(x[:, 1] > slope * x[:, 0]) != y] *= -1
    return x, y


def error(net, x, y):
    return np.mean(forward(net, x).argmax(axis=1) != y)


print("training points   error on them   error on new points")
for count in (10, 100, 1_000):
    errors = []
    for slope in rng.uniform(-2, 2, 30):
        x, y = points(count, slope)
        net = perceptron(x, y)
        errors.append([error(net, x, y), error(net, *points(10_000, slope))])
    own, new = np.mean(errors, axis=0)
    print(f"{count:>15,}{own:>16.2%}{new:>22.2%}")
