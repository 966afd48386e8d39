import importlib
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from threadpoolctl import threadpool_info

from atomlab import cluster, from_gym, tasks, workers
from atomlab.cli import main
from atomlab.files import to_bytes
from organisms import (
    batched,
    createNet,
    deterministic,
    evaluate,
    evolve,
    forward,
    genetic,
    getWeights,
    on_data,
    openai_es,
    rollout,
)

NET = createNet(2, 0, 0, 1)


@pytest.fixture(scope="module")
def address():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as local:
        yield local.scheduler_address


def experiments():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1500, 70)), rng.integers(3, size=1500)
    mixer, wide = rng.normal(size=(3, 50)).astype(np.float32), createNet(70, 45, 1, 3)
    short = from_gym("Pendulum-v1", steps=15)
    return [
        (wide, lambda net, seed: forward(net, x[seed % 7 :]).mean()),
        (NET, batched(lambda nets, seed: np.sin(getWeights(nets) @ mixer + seed % 5).sum(axis=1))),
        (wide, on_data(x, y, engine="numpy")),
        (wide, on_data(x, y, batch_size=100)),
        (createNet(3, 9, 2, 1), rollout(short, normalize=True)),
        (createNet(3, 9, 2, 1), rollout(tasks.get("pendulum"), 2, True, engine="compiled")),
        (createNet(2, 9, 2, 1), rollout(tasks.get("cannon"), 2, True, engine="numpy")),
    ]


def results(executor):
    with executor as pool:
        options = {"strategy": openai_es(67), "generations": 2, "executor": pool}
        return [to_bytes(evolve(net, fitness, **options)) for net, fitness in experiments()]


def test_the_same_bits_however_the_work_is_spread(address):
    serial = results(nullcontext())
    threads = threadpool_info()
    for make in (
        partial(workers, 1),
        partial(workers, 2),
        ThreadPoolExecutor,
        partial(cluster, address),
    ):
        assert all(ours == theirs for ours, theirs in zip(serial, results(make()), strict=True))
    assert threadpool_info() == threads


@pytest.mark.parametrize("kind", ["loky", "dask"])
def test_a_killed_worker_changes_nothing(kind, address, tmp_path):
    def fitness(net, seed, fuse=None):
        if fuse and getWeights(net)[0] > 1.5 and not fuse.exists():
            fuse.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return getWeights(net)[0]

    options, fuse = {"strategy": genetic(16), "generations": 8}, tmp_path / "blown"
    with workers(2) if kind == "loky" else cluster(address) as pool:
        lethal = deterministic(lambda net, seed: fitness(net, seed, fuse))
        run = evolve(NET, lethal, executor=pool, **options)
    assert fuse.exists()
    assert to_bytes(run) == to_bytes(evolve(NET, deterministic(fitness), **options))


@pytest.mark.parametrize("kind", ["loky", "dask"])
def test_an_error_comes_home_with_its_net_and_seed(kind, address):
    def fitness(net, seed):
        return 1 / int(getWeights(net)[0] < 1.5) + getWeights(net)[0]

    pool = workers(2) if kind == "loky" else cluster(address)
    with pytest.raises(ZeroDivisionError) as caught, pool as executor:
        evolve(NET, deterministic(fitness), strategy=genetic(16), executor=executor)
    assert getWeights(caught.value.net)[0] >= 1.5 and caught.value.run.score < 2.5


@pytest.mark.parametrize("trouble", [lambda: time.sleep(600), lambda: os._exit(1)])
def test_a_hang_or_a_crash_can_score_worst(trouble):
    options = {"strategy": genetic(8), "generations": 1, "on_error": "worst"}
    top = evolve(NET, deterministic(lambda net, seed: getWeights(net).sum()), **options).net

    def fitness(net, seed):
        return trouble() if net == top else getWeights(net).sum()

    with workers(1, timeout=4) as pool:
        run = evolve(NET, deterministic(fitness), executor=pool, **options)
    assert run.failures == 1 and run.net != top


def awkward_errors():
    """Pickle would break on each of these, or change its message."""

    class TwoArguments(Exception):
        def __init__(self, step, why):
            super().__init__(f"step {step}: {why}")
            self.step = step

    class Reworded(ValueError):
        def __init__(self, step):
            super().__init__(f"failed at step {step}")
            self.step = step

    class Locked(RuntimeError):
        def __init__(self, message):
            super().__init__(message)
            self.step, self.lock = 7, threading.Lock()

    class Missing(OSError):
        def __init__(self, *, step):
            super().__init__(2, "no level", "7.map")
            self.step = step

    return [
        lambda: TwoArguments(7, "joint limit"),
        lambda: Reworded(7),
        lambda: Locked("stuck"),
        lambda: Missing(step=7),
    ]


@pytest.mark.parametrize("kind", ["loky", "dask"])
def test_any_exception_keeps_its_type_message_and_attributes(kind, address):
    with workers(1) if kind == "loky" else cluster(address) as pool:
        for make in awkward_errors():

            def fitness(net, seed, make=make):
                raise make()

            for declared in (fitness, batched(fitness)):
                with pytest.raises(type(make())) as caught:
                    evaluate(NET, declared, [5], executor=pool)
                error = caught.value
                assert (str(error), error.step, error.seed, error.net) == (str(make()), 7, 5, NET)
                assert "in fitness" in str(error.__cause__)


def test_an_exception_comes_home_from_a_standard_pool_too(tmp_path, monkeypatch):
    (tmp_path / "joints.py").write_text(
        "class Snap(Exception):\n    def __init__(self, a, b): super().__init__(a + b)\n"
        "def fitness(net, seed): raise Snap('joint ', 'limit')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    joints = importlib.import_module("joints")
    with (
        ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool,
        pytest.raises(joints.Snap, match="joint limit"),
    ):
        evaluate(NET, joints.fitness, executor=pool)


def test_a_job_that_cannot_be_unpickled_does_not_spoil_the_worker():
    class Poison:
        def __reduce__(self):
            return int, ("not a number",)

    with workers(1) as pool:
        assert "un-serialize" in str(pool.submit(id, Poison()).exception())
        assert pool.submit(abs, -3).result() == 3


SCRIPT = """
import os, signal, sys
from atomlab import workers
from organisms import createNet, evolve

with workers(2) as pool:  # with no main guard
    evolve(createNet(1, 0, 0, 1), lambda net, seed: 0.0, generations=1, executor=pool)
    if sys.argv[1] == "stuck":  # in C code that holds the GIL
        pool.submit(lambda: (print("ready", flush=True), sum(range(10**11))))
    else:
        print("ready", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("ending", ["normal", "interrupted", "killed", "stuck"])
def test_no_process_is_left_behind(tmp_path, ending):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, tmp_path / "script.py", ending], **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        children = psutil.Process(process.pid).children(recursive=True)
        if ending != "normal":
            process.send_signal(signal.SIGINT if ending == "interrupted" else signal.SIGKILL)
    _, alive = psutil.wait_procs(children, timeout=10)
    running = [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    for child in running:
        child.kill()
    assert len(children) >= 2 and not running


def test_the_command_line_reaches_a_cluster(address, tmp_path):
    for name, extra in {"here": [], "there": ["--cluster", address]}.items():
        assert main(["evolve", "cartpole", "--out", str(tmp_path / name), *extra]) == 0
    here, there = (tmp_path / name / "run.safetensors" for name in ("here", "there"))
    assert here.read_bytes() == there.read_bytes()


def test_a_missing_scheduler_is_named():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but never listening
        nobody = cluster(f"tcp://127.0.0.1:{ours.getsockname()[1]}", wait=0.5)
        with pytest.raises(ConnectionError, match="No Dask scheduler"), nobody:
            pass
