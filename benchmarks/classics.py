"""The textbook learners and the classifier against scikit-learn's, on its digits."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from atomlab import decision_tree
from atomlab.sklearn import NetClassifier
from organisms import forward, k_means, logistic_regression, nearest_neighbors, perceptron, svm


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def report(name, ours, theirs, form=".4f"):
    print(f"{name:<28}{ours:>12{form}}{theirs:>14{form}}")


digits, labels = load_digits(return_X_y=True)
x, new_x, y, new_y = train_test_split(digits, labels, stratify=labels, random_state=0)
print(f"{'accuracy on 450 new rows':<28}{'atomlab':>12}{'scikit-learn':>14}")
for name, learn, rival in [
    ("perceptron", perceptron, scaled(Perceptron())),
    ("logistic regression", logistic_regression, scaled(LogisticRegression())),
    ("linear svm", svm, scaled(LinearSVC())),
    ("radial svm", partial(svm, kernel="radial"), SVC()),
    ("3 nearest neighbours", nearest_neighbors, KNeighborsClassifier(3)),
    ("decision tree", decision_tree, DecisionTreeClassifier(random_state=0)),
]:
    guesses = forward(learn(x, y), new_x).argmax(axis=1)
    report(name, np.mean(guesses == new_y), rival.fit(x, y).score(new_x, new_y))

mlp = scaled(MLPClassifier(random_state=0)).fit(x, y).score(new_x, new_y)
for trainer in ("backprop", "evolution"):
    ours = NetClassifier(trainer=trainer).fit(x, y).score(new_x, new_y)
    report(f"NetClassifier, {trainer}", ours, mlp)

net = k_means(digits, 10)
inertia = np.sum((digits - forward(net, digits) @ net.weights.reshape(10, -1)) ** 2)
theirs = KMeans(10, n_init=10, random_state=0).fit(digits).inertia_
report("k-means inertia, all rows", inertia, theirs, ",.0f")
