"""A larger net fits its training rows better, noise and all. Other rows must choose its size."""

import numpy as np

from organisms import adam, backprop, createNet, forward

rng = np.random.default_rng(0)


def sample(count):
    x = rng.uniform(-2, 2, (count, 2))
    return x, np.sin(2 * x[:, 0]) + rng.normal(0, 0.3, count)


def error(net, x, y):
    return np.mean((forward(net, x)[:, 0] - y) ** 2)


training, validation, test = sample(60), sample(200), sample(1_000)
nets = []
print("neurons  training  validation")
for size in (1, 2, 4, 16, 64):
    net = createNet(2, size, 1, 1)
    net = backprop(net, *training, optimizer=adam(0.03), epochs=1_500, batch_size=None).net
    nets.append(net)
    print(f"{size:>7}{error(net, *training):>10.3f}{error(net, *validation):>12.3f}")

# The winner's validation error helped to choose it, so an honest figure needs a third set.
best = min(nets, key=lambda net: error(net, *validation))
print(f"Chosen: {best.anatomy}, with test error {error(best, *test):.3f}. Noise alone gives 0.09.")
