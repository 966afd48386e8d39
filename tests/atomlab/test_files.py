import json
import tracemalloc
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from atomlab import load, load_notes, save, tasks, testing
from atomlab.files import container, to_bytes
from atomlab.tables import predict
from atoms import Activation
from molecules import Layer, dense, normalize, recurrent
from organisms import (
    Net,
    createNet,
    evolve,
    forward,
    genetic,
    getWeights,
    mutate,
    populate,
    putWeights,
    resume,
    rollout,
    stack,
    unroll,
)
from organisms.evolution.strategies import STRATEGIES

NET = stack(2, normalize([1, 2], 3), recurrent(3), dense(2, "softmax"))
FIXTURES = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "thing.safetensors"


@given(testing.nets(population=None), st.data())
def test_any_net_survives_the_round_trip(path, net, data):
    net = putWeights(net, data.draw(testing.weights(net)))
    save(path, net, notes={"é": [1]})
    assert load(path) == net and load_notes(path) == {"é": [1]}
    assert not getWeights(load(path)).flags.writeable


def test_sliced_and_transposed_arrays_survive(path):
    nets = populate(NET, 6, seed=0)
    matrix = getWeights(nets)
    for net in (nets[::2], nets[::-1], Net(NET.anatomy, np.asfortranarray(matrix))):
        save(path, net)
        assert load(path) == net
    save(path, {"a": matrix.T, "b": matrix[:, ::3], "c": np.array(2.0), "d": np.zeros((0, 2))})
    state = load(path)
    assert np.array_equal(state["a"], matrix.T) and np.array_equal(state["b"], matrix[:, ::3])
    assert (state["c"].shape, state["d"].shape) == ((), (0, 2))


@pytest.mark.parametrize("make", STRATEGIES.values(), ids=STRATEGIES)
def test_a_strategys_state_carries_on(path, make):
    strategy = make(population=6)
    candidates, state = strategy.ask(strategy.init(np.zeros(4, np.float32)))
    state = strategy.tell(state, candidates, candidates.sum(axis=1))
    save(path, state)
    assert strategy.ask(load(path))[0].tobytes() == strategy.ask(state)[0].tobytes()


@dataclass(frozen=True)
class Times(Layer):
    factor: float

    def apply(self, weights, x, memory, *, seed=None):
        return x * self.factor, None, None


def test_your_own_code_is_named_and_supplied_on_loading(path):
    relu = Activation("relu", np.abs)  # it borrows a built-in name
    net = stack(2, dense(3, np.sin), Times(2.5), dense(1, relu))
    save(path, net)
    with pytest.raises(ValueError, match=r"custom=\{'sin': sin\}"):
        load(path)
    back = load(path, custom={"sin": np.sin, "Times": Times, "relu": relu})
    assert back == net and forward(back, [1, 2]) == forward(net, [1, 2])


def test_built_in_operators_need_no_help(path):
    strategy = genetic(4, mutate=partial(mutate, rate=0.9, method="gaussian"))
    fitness = rollout(tasks.get("cannon"))
    run = evolve(createNet(2, 0, 0, 1), fitness, strategy=strategy, generations=2)
    save(path, run)
    assert to_bytes(resume(load(path), fitness, generations=2)) == to_bytes(
        resume(run, fitness, generations=2)
    )


@pytest.mark.parametrize(
    "thing", [stack(1, dense(1, lambda z: z)), {"x": {1}}, {"x": np.array(["a"])}]
)
def test_what_cannot_be_saved_is_refused_and_nothing_is_lost(path, thing):
    save(path, NET)
    with pytest.raises(ValueError, match="Cannot save"):
        save(path, thing)
    assert load(path) == NET


def refused_or_whole(path):
    tracemalloc.start()
    try:
        assert load(path) == NET  # a change to the header's padding is harmless
    except ValueError as error:
        assert str(path) in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 2**20


@settings(max_examples=10 * settings().max_examples)
@given(st.data())
def test_damage_gives_one_clear_error_and_never_another_net(path, data):
    whole = bytearray(to_bytes(NET))
    at = data.draw(st.integers(0, len(whole) - 1))
    match data.draw(st.sampled_from(["cut", "flip", "edit", "size"])):
        case "cut":
            del whole[at:]
        case "flip":
            whole[at] ^= data.draw(st.integers(1, 255))
        case "edit":  # one digit of the header, which leaves its JSON valid
            digits = [n for n in range(8, len(whole)) if chr(whole[n]) in "123456789"]
            whole[digits[at % len(digits)]] = ord(data.draw(st.sampled_from("123456789")))
        case "size":
            whole[:8] = data.draw(st.integers(0, 2**64 - 1)).to_bytes(8, "little")
    path.write_bytes(whole)
    refused_or_whole(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "version 2.*Upgrade"),
        ('"units": 3', '"units": 3000000000000', "weights are needed"),
        ('"inputs": 2', '"inputs": -2', "at least 1"),
        ('"class": "Dense"', '"class": "Popen"', "Popen"),
        ('"function": "glorot"', '"function": "eval"', "eval"),
        ('"array": "weights"', '"array": "others"', "others"),
    ],
)
def test_an_edit_is_refused_even_under_a_fresh_checksum(path, old, new, message):
    save(path, NET)
    header, tensors = container.unpack(path)
    assert old in json.dumps(header)
    path.write_bytes(container.pack(json.loads(json.dumps(header).replace(old, new)), tensors))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_foreign_files_are_named(path):
    path.write_bytes(safetensors.numpy.save({"w": np.zeros(3)}))
    with pytest.raises(ValueError, match=r"not one from atomlab\.save"):
        load(path)
    with pytest.raises(FileNotFoundError, match=r"Did you mean .*net\.safetensors"):
        load(path.parent)


def test_format_1_still_opens_whole():
    """Never remake these files: they stand for what users have stored."""
    expected = json.loads((FIXTURES / "expected.json").read_text())
    net = load(FIXTURES / "net.safetensors")
    assert np.allclose(unroll(net, [[1, 2], [3, 4]]), expected["outputs"], atol=1e-6)
    for name, make in STRATEGIES.items():
        run = load(FIXTURES / f"run-{name}.safetensors")
        assert run.history["score"].tolist() == expected[name] and run.plan.strategy == make(4)
        assert (
            resume(run, rollout(tasks.get("cannon"), normalize=True), generations=1).generation == 3
        )
    state = load(FIXTURES / "state.safetensors")
    assert np.allclose(STRATEGIES["cma"]().best(state), expected["best"])
    for name in ("sgd", "rmsprop", "adam"):
        run = load(FIXTURES / f"training-{name}.safetensors")
        assert run.history["loss"].tolist() == expected[name]
        assert resume(run, np.eye(4), np.arange(4), epochs=1).epoch == 3


def test_a_tables_net_of_format_1_still_predicts(tmp_path):
    file, rows = FIXTURES / "table.safetensors", tmp_path / "new.csv"
    rows.write_text("size,shop,day\n2.5,web,2024-03-01\n,north,2024-09-30\n")
    prices = json.loads((FIXTURES / "expected.json").read_text())["prices"]
    assert np.allclose(predict(load(file), load_notes(file), rows)["prediction"], prices, atol=1e-4)
