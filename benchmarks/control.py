"""How well evolution controls, over every seed tried.

python benchmarks/control.py [classic | poles | sweepers | lander | swimmer ...]
"""

import json
import subprocess
import sys
import tempfile
import time

import gymnasium
import numpy as np
from parts import run_parts

from atomlab import load, tasks
from atomlab.tasks.double_pole import generalization
from molecules import dense, recurrent
from organisms import (
    cma,
    createNet,
    evaluate,
    evolve,
    forward,
    genetic,
    putWeights,
    rollout,
    stack,
)
from quarks import split

UNSEEN = range(10**6, 10**6 + 100)
TEN_MINUTES = 600


def in_gymnasium(net, name):
    """The mean return of 100 episodes in a plain Gymnasium loop, which shares no code with ours."""
    env, total = gymnasium.make(name), 0.0
    for seed in UNSEEN:
        seen, done = env.reset(seed=seed)[0], False
        while not done:
            y = forward(net, seen)
            action = int(y.argmax()) if hasattr(env.action_space, "n") else y.clip(-1, 1)
            seen, reward, terminated, truncated, _ = env.step(action)
            total, done = total + reward, terminated or truncated
    return total / len(UNSEEN)


def by_command(task, name, seeds, options="", goal=None):
    goal, met = goal or gymnasium.spec(name).reward_threshold, 0
    print(f"atomlab evolve {task} {options}")
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            arguments = [task, *options.split(), "--seed", str(seed), "--out", folder, "--json"]
            start, command = time.perf_counter(), [sys.executable, "-m", "atomlab", "evolve"]
            with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE) as job:
                try:
                    result = json.loads(job.communicate(timeout=TEN_MINUTES)[0])
                    said = f"{result['stop']} at generation {result['generation']}"
                except subprocess.TimeoutExpired:
                    job.terminate()
                    said = "out of time"
            seconds = time.perf_counter() - start
            score = in_gymnasium(load(f"{folder}/net.safetensors"), name)
        met += score >= goal
        print(f"  seed {seed}: {said}, {seconds:.1f} s, {score:.1f} in Gymnasium")
    print(f"  {met} of {seeds} reach {goal:g}")


def classic():
    by_command("cartpole", "CartPole-v1", 10)
    by_command("acrobot", "Acrobot-v1", 10)
    by_command("mountaincar", "MountainCar-v0", 10)
    by_command("mountaincar-continuous", "MountainCarContinuous-v0", 10)


def lander():
    by_command("LunarLander-v3", "LunarLander-v3", 3, "--workers 2")


def swimmer():
    options = "--hidden 0 --strategy cma --population 32 --target 325 --workers 2"
    by_command("Swimmer-v5", "Swimmer-v5", 3, options, goal=325)


def balance(name, net, seed, **settings):
    """Evaluations until solved, champion checks included. A stuck search restarts, at our cost."""
    fitness, spent = rollout(tasks.get(name)), []
    for own_seed in split(seed, 20):
        run = evolve(net, fitness, seed=own_seed, evaluations=5000, **settings)
        spent.append(run.evaluations)
        if run.stop == "target":
            break
    return sum(spent), run.stop == "target", len(spent) > 1


def poles():
    plain = {"bias": False, "init": "zeros"}
    seeing = stack(6, dense(6, "tanh", **plain), dense(1, **plain))
    blind = stack(3, recurrent(3, **plain), dense(1, **plain))
    tested = {"strategy": cma(floor=0.25), "target": 200, "judge": generalization()}
    for name, net, settings in [
        ("double-pole", seeing, {"strategy": cma(), "target": 100_000}),
        ("double-pole-blind", blind, tested),
    ]:
        counts, solved, restarted = np.transpose(
            [balance(name, net, s, **settings) for s in range(50)]
        )
        print(
            f"{name}: {solved.sum()} of 50 solved, {restarted.sum()} after a restart; evaluations: "
            f"mean {counts.mean():,.0f}, median {np.median(counts):,.0f}, most {counts.max():,}"
        )


def sweepers():
    fitness, strategy = rollout(tasks.get("sweepers")), genetic()
    for seed in range(5):
        net = createNet(4, 6, 1, 2, activation="sigmoid", output="sigmoid", seed=seed)
        founders = putWeights(net, strategy.ask(strategy.init(net.weights, seed))[0])
        run = evolve(net, fitness, strategy=strategy, seed=seed)
        before, after = (np.mean(evaluate(nets, fitness, UNSEEN)) for nets in (founders, run.net))
        print(
            f"seed {seed}: {before:.1f} mines at first, {after:.1f} evolved: {after / before:.1f}x"
        )


run_parts(classic, poles, sweepers, lander, swimmer)
