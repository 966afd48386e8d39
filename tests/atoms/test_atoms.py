import numpy as np
import pytest
from scipy import special

import atoms
from atoms.activations import ACTIVATIONS

Z = np.array([-2.0, -0.5, 0.0, 0.25, 3.0])


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("identity", Z),
        ("step", [0, 0, 0, 1, 1]),
        ("sign", [-1, -1, 0, 1, 1]),
        (atoms.saturating(0.7), [-0.7, -0.5, 0, 0.25, 0.7]),
        ("sigmoid", special.expit(Z)),
        ("relu", [0, 0, 0, 0.25, 3]),
        (atoms.leaky_relu(0.1), [-0.2, -0.05, 0, 0.25, 3]),
        (atoms.leaky_relu, [-0.02, -0.005, 0, 0.25, 3]),
        ("softmax", special.softmax(Z)),
        (atoms.nearest(2), [0.5, 0.5, 0, 0, 0]),
        (np.sin, np.sin(Z)),
    ],
)
def test_values(activation, expected):
    assert np.allclose(atoms.as_activation(activation)(Z), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_none_overflows_changes_precision_or_hides_nan(name, dtype):
    huge = np.finfo(dtype).max
    y = ACTIVATIONS[name](np.array([-huge, -1e4, 0, 1e4, huge], dtype))
    assert np.isfinite(y).all() and y.dtype == dtype
    assert np.isnan(ACTIVATIONS[name](np.array([np.nan, 1], dtype))[0])


def test_fire_adds_the_bias_last():
    assert atoms.fire([1, 2, 3], [10, 100], "identity") == 213
    block = [[1, 2, 3], [0, 0, 1]]
    assert atoms.fire(block, [[10, 100], [0, 0]], "identity").tolist() == [[213, 1], [3, 1]]


def test_no_two_weights_of_a_neuron_start_equal():
    assert len(set(atoms.create_neuron(3, seed=0))) == 4


def test_corrections_of_rows_add_up():
    moved = atoms.correct([1, 1, 1], [[1, 2], [3, 4]], [1, -2], rate=0.1)
    assert np.allclose(moved, [0.5, 0.4, 0.9])


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"takes 2 inputs.*has 3"):
        atoms.fire([1, 2, 3], [1, 2, 3])
    with pytest.raises(ValueError, match=r"Unknown activation 'rleu'.*relu"):
        atoms.fire([1, 2], [1], "rleu")
    with pytest.raises(ValueError, match="an error for each row"):
        atoms.correct([1, 2], [[1], [2]], 1.0)
