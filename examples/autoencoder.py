"""A net that must redraw a digit through 6 neurons learns a code for it, with no labels."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split

from molecules import dense
from organisms import backprop, forward, getWeights, putWeights, stack

x, new = train_test_split(load_digits().data / 16, random_state=0)
encode, decode = [dense(48, "relu"), dense(6)], [dense(48, "relu"), dense(64, "sigmoid")]
net = backprop(stack(64, *encode, *decode), x, x, loss="mse", epochs=100).net

pca = PCA(6).fit(x)
redrawn, linear = forward(net, new), pca.inverse_transform(pca.transform(new))
print(f"Squared error on new digits: {np.mean((redrawn - new) ** 2):.4f}")
print(f"With the best linear code of that size: {np.mean((linear - new) ** 2):.4f}")

# The first layers' weights come first, so the encoder is a slice.
encoder = stack(64, *encode)
encoder = putWeights(encoder, getWeights(net)[: getWeights(encoder).size])
print("A digit's code:", forward(encoder, new[0]).round(1))
for rows in zip(new[0].reshape(8, 8), redrawn[0].reshape(8, 8), strict=True):
    print(*("".join(" .:+#"[round(4 * ink)] * 2 for ink in row) for row in rows), sep="  ->  ")
