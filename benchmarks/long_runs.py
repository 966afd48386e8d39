"""Killed runs, worker processes and a Dask cluster on this machine.

python benchmarks/long_runs.py [kills | lander | overhead]
"""

import pickle
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
from distributed import LocalCluster
from parts import run_parts

from atomlab import cluster, from_gym, workers
from organisms import createNet, evaluate, genetic, iter_evolve, populate, rollout

ATOMLAB = [sys.executable, "-m", "atomlab"]
FILES = ("run.safetensors", "net.safetensors", "history.csv")


def kills():
    """A checkpoint in every generation, so that many kills land inside a write."""
    evolve = [*ATOMLAB, "evolve", "pendulum", "--generations", "300", "--every", "0", "--out"]

    def started(folder):
        job = subprocess.Popen([*evolve, folder], stdout=subprocess.DEVNULL)
        while not (folder / FILES[0]).exists():
            time.sleep(0.001)
        return job, time.perf_counter()

    with tempfile.TemporaryDirectory() as top:
        job, start = started(whole := Path(top, "whole"))
        job.wait()
        length, killed, same, rng = time.perf_counter() - start, 0, 0, np.random.default_rng(0)
        while killed < 50:
            job, _ = started(folder := Path(tempfile.mkdtemp(dir=top)))
            time.sleep(rng.uniform(0, length))
            job.kill()
            if job.wait():  # else it had finished
                subprocess.run([*ATOMLAB, "resume", folder], check=True, stdout=subprocess.DEVNULL)
                killed += 1
                same += all((folder / f).read_bytes() == (whole / f).read_bytes() for f in FILES)
    print(f"{same} of {killed} killed runs resume to the same bytes in all three files")


@contextmanager
def dask():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as local,
        cluster(local.scheduler_address) as executor,
    ):
        yield executor


SPREADS = {"serial": nullcontext, "2 workers": partial(workers, 2), "Dask, 2 workers": dask}


def lander():
    """The same 12 generations each time, after one that starts the workers."""
    task, times = from_gym("LunarLander-v3"), {name: [] for name in SPREADS}
    for _ in range(3):
        for name, spread in SPREADS.items():
            with spread() as executor:
                net = createNet(8, 16, 1, 4)
                runs = iter_evolve(net, rollout(task), generations=13, executor=executor)
                next(runs)
                start = time.perf_counter()
                list(runs)
                times[name].append(time.perf_counter() - start)
    for name, turns in times.items():
        serial, own = np.median(times["serial"]), np.median(turns)
        print(f"{name}: {own:.1f} s, {serial / own:.2f}x")


class Scales(ThreadPoolExecutor):
    """Weighs what a pool of two would have to pickle."""

    jobs = sent = returned = 0

    def submit(self, *job):
        future = super().submit(*job)
        self.jobs += 1
        self.sent += len(cloudpickle.dumps(job))
        self.returned += len(pickle.dumps(future.result()))
        return future


def overhead():
    """Generations of 128 nets of 212 weights, with a fitness that costs nothing."""

    def fitness(net, seed):
        return float(net.weights[0])

    net, count = createNet(8, 16, 1, 4), 50
    for name, spread in SPREADS.items():
        with spread() as executor:
            evaluate(populate(net, 128, seed=0), fitness, executor=executor)
            start = time.perf_counter()
            list(
                iter_evolve(net, fitness, strategy=genetic(), generations=count, executor=executor)
            )
            print(f"{name}: {(time.perf_counter() - start) / count * 1e3:.1f} ms a generation")
    with Scales(2) as scales:
        list(iter_evolve(net, fitness, strategy=genetic(), generations=count, executor=scales))
    print(
        f"a generation sends {scales.sent / count / 1e3:.0f} kB in {scales.jobs / count:.0f} jobs "
        f"(the weights are {128 * net.weights.nbytes / 1e3:.0f} kB), "
        f"and gets {scales.returned / count / 1e3:.1f} kB back"
    )


if __name__ == "__main__":  # Dask's workers import this file
    run_parts(kills, lander, overhead)
