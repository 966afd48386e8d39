import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import quarks


@given(st.lists(st.lists(st.integers(1, 4), max_size=3).map(tuple), min_size=1, max_size=4))
def test_unflatten_undoes_flatten(shapes):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in shapes]
    for before, after in zip(arrays, quarks.unflatten(shapes, quarks.flatten(arrays)), strict=True):
        assert np.array_equal(before, after) and not after.flags.writeable


def test_unflatten_names_a_wrong_length():
    with pytest.raises(ValueError, match=r"5 numbers.*hold 6"):
        quarks.unflatten([(2, 3)], np.zeros(5))


def test_split_gives_distinct_python_ints():
    seeds = quarks.split(2**70, 500) + quarks.split(np.int64(1), 500)
    assert len(set(seeds)) == 1000
    assert all(type(seed) is int and 0 <= seed < 2**32 for seed in seeds)


@pytest.mark.parametrize("seed", [-1, 1.5, None, True, "0"])
def test_a_seed_is_a_whole_number(seed):
    with pytest.raises((TypeError, ValueError), match="seed must be"):
        quarks.split(seed, 2)


@pytest.mark.parametrize(
    ("init", "distribution"),
    [
        (quarks.glorot, stats.uniform(-0.1, 0.2)),
        (quarks.he, stats.norm(0, 0.1)),
        (quarks.uniform_minus_uniform, stats.triang(0.5, -1, 2)),
    ],
)
def test_initialisers_follow_their_distributions(init, distribution):
    assert stats.kstest(init((400, 200), 0).ravel(), distribution.cdf).pvalue > 0.001


def test_the_quick_normal_is_normal():
    values = quarks.normal(quarks.generator(0), (3, 100_001))
    assert values.dtype == np.float32 and values.shape == (3, 100_001)
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.001
    assert abs(np.corrcoef(values[0, :16384] ** 2, values[0, 16384:32768] ** 2)[0, 1]) < 0.03


def test_draw_is_the_minimal_standard_generator():
    stream = 1.0
    for _ in range(10_000):
        _, stream = quarks.draw(stream)
    assert stream == 399268537  # the check value of C++'s minstd_rand


@pytest.mark.parametrize("values", [[[1, 2], [3]], ["a"], None, [1j]])
def test_floats_refuses_what_is_not_real_numbers(values):
    with pytest.raises(ValueError, match="x must be real numbers"):
        quarks.floats("x", values)


def test_the_quick_normal_takes_any_generator():
    values = quarks.normal(np.random.Generator(np.random.MT19937(0)), (100_000,))
    assert abs(values.std() - 1) < 0.01
