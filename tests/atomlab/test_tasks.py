from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from atomlab import tasks
from atomlab.tasks import double_pole, pendulum, sweepers
from molecules import dense, recurrent
from organisms import (
    Task,
    cma,
    createNet,
    evaluate,
    evolve,
    forward,
    populate,
    putWeights,
    rollout,
    stack,
)
from quarks import generator

engines = pytest.mark.parametrize("engine", ["numpy", "compiled"])
TWINS = {  # each task's Gymnasium id, and the box that test states come from
    "cartpole": ("CartPole-v1", [-2.4, -3, -0.21, -3], [2.4, 3, 0.21, 3]),
    "acrobot": ("Acrobot-v1", [-3.1, -3.1, -12, -28], [3.1, 3.1, 12, 28]),
    "mountaincar": ("MountainCar-v0", [-1.2, -0.07], [0.6, 0.07]),
    "mountaincar-continuous": ("MountainCarContinuous-v0", [-1.2, -0.07], [0.6, 0.07]),
    "pendulum": ("Pendulum-v1", [-30, -8], [30, 8]),
}


def one_step(task, net, states, engine):
    """Each state's next observation, reward and ending, as the engine itself computes them."""

    def probe(index):
        def step(state, action):
            state, reward, done = task.step(state, action)
            return state, (*task.observe(state), reward, done)[index], True

        return rollout(replace(task, step=step), engine=engine).returns(net, states)

    return np.column_stack([probe(index) for index in range(task.inputs + 2)])


@engines
@pytest.mark.parametrize("name", TWINS)
def test_a_step_matches_gymnasiums(name, engine):
    task, (env_id, low, high) = tasks.get(name), TWINS[name]
    raw = np.random.default_rng(0).uniform(low, high, (300, len(low)))
    states = [pendulum.at(*state) for state in raw] if name == "pendulum" else raw
    net = createNet(
        task.inputs, 8, 1, task.outputs, activation=lambda z: np.sin(40 * z), dtype=float
    )
    env, expected, actions = gym.make(env_id).unwrapped, [], set()
    for state, ours in zip(raw, states, strict=True):
        y = forward(net, task.observe(ours))
        action = y.argmax() if task.bounds is None else np.clip(y, -1, 1) * env.action_space.high
        env.reset(seed=0)
        env.state = state.copy()
        seen, reward, terminated, _, _ = env.step(action)
        expected.append([*seen, reward, terminated])
        actions.add(str(action))
    assert len(actions) >= task.outputs
    assert name == "pendulum" or 0 < np.mean(np.array(expected)[:, -1]) < 1
    assert np.allclose(one_step(task, net, states, engine), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", TWINS)
def test_limits_targets_and_starts_match_gymnasiums(name):
    task, env = tasks.get(name), gym.make(TWINS[name][0])
    threshold = -200 if name == "pendulum" else env.spec.reward_threshold  # it has none
    assert (task.steps, task.target) == (env.spec.max_episode_steps, threshold)
    for seed in range(5):  # given the same generator, even the draws agree
        ours = task.observe(task.start(np.random.default_rng(seed)))
        assert np.allclose(ours, env.reset(seed=seed)[0], atol=1e-6)


@pytest.mark.parametrize("name", [n for n in tasks.names() if isinstance(tasks.get(n), Task)])
def test_the_engines_agree_on_every_task(name):
    task = tasks.get(name)
    task = replace(task, steps=min(task.steps, 120))
    nets = populate(createNet(task.inputs, 5, 1, task.outputs, dtype=float), 33, seed=0)
    ours, theirs = (rollout(task, 2, engine=engine)(nets, 0) for engine in ("compiled", "numpy"))
    assert np.allclose(ours, theirs, rtol=1e-7)


def test_the_double_pole_follows_lagranges_equations():
    """The reference solves the mass matrix of a cart and two rods, with SciPy's integrator."""
    m, half = np.array([0.1, 0.01]), np.array([0.5, 0.05])

    def rates(t, s):
        angle, spin = s[2::2], s[3::2]
        mass = np.diag([1 + m.sum(), *(4 / 3 * m * half**2)])
        mass[0, 1:] = mass[1:, 0] = m * half * np.cos(angle)
        force = 3 - 5e-4 * np.sign(s[1]) + (m * half * spin**2 * np.sin(angle)).sum()
        torques = 9.8 * m * half * np.sin(angle) - 2e-6 * spin
        return np.column_stack([s[1::2], np.linalg.solve(mass, [force, *torques])]).ravel()

    state = np.array([0.3, -0.4, 0.2, 0.5, -0.3, 1.0])
    exact = solve_ivp(rates, (0, 0.02), state, rtol=1e-11, atol=1e-12).y[:, -1]
    assert np.allclose(double_pole.step(state, (3.0,))[0], exact, atol=1e-5)
    assert double_pole.step(state, (3.0,))[0][1] == pytest.approx(exact[1], abs=1e-6)  # friction


def test_cma_balances_two_poles_in_a_few_hundred_evaluations():
    task = tasks.get("double-pole")
    net = stack(6, dense(6, "tanh", bias=False, init="zeros"), dense(1, bias=False, init="zeros"))
    runs = [
        evolve(net, rollout(task), strategy=cma(), target=task.target, seed=s) for s in range(3)
    ]
    assert all(run.score == 100_000 for run in runs)
    assert np.mean([run.evaluations for run in runs]) < 700


def test_the_blind_poles_rewards_add_up_to_gruaus_fitness_and_the_judge_agrees():
    task, judge = tasks.get("double-pole-blind"), double_pole.generalization()
    net = stack(3, recurrent(3, bias=False, init="zeros"), dense(1, bias=False, init="zeros"))
    assert evaluate(net, judge) < 0.001 and evaluate(net, rollout(task)) < 0.01
    options = {"strategy": cma(floor=0.25), "judge": judge, "target": 200, "evaluations": 20_000}
    run, wobbles = evolve(net, rollout(task), **options), []
    assert 200 <= run.score <= 625

    def spy(state, action):
        state, reward, done = task.step(state, action)
        wobbles.append(sum(abs(x[0]) for x in state[:4]))
        return state, reward, done

    score = evaluate(run.net, rollout(replace(task, step=spy), engine="numpy"))
    assert score == pytest.approx(0.1 + 0.9 * 0.75 / sum(wobbles[-100:]))


def test_a_sweeper_drives_turns_wraps_and_collects():
    mines = [100.0, 100.0] * sweepers.MINES
    mines[10:12] = 0.0, -193.0
    state = (0.0, 199.5, 0.0, 12345.0, 0.0, 0.0, *mines)
    after, reward, _ = sweepers.step(state, (1.0, 1.0))
    assert np.allclose(after[:3], (0, -198.5, 0)) and reward == 1
    assert np.flatnonzero(np.array(after[6:]) != mines).tolist() == [10, 11]
    assert np.allclose(sweepers.observe(after), (0, 1, 0, 1))
    assert sweepers.step(state, (0.9, 0.1))[0][2] == pytest.approx(0.3)
    assert sweepers.step(state, (0.4, 0.5))[0][2] == pytest.approx(-0.1)


def test_evolved_sweepers_collect_five_times_the_mines():
    fitness = rollout(tasks.get("sweepers"))
    run = evolve(createNet(4, 6, 1, 2, output="sigmoid"), fitness, generations=30)
    assert run.test_score >= 5 * run.history["mean"][0]


@engines
def test_the_ideal_cannon_never_misses(engine):
    ideal = putWeights(createNet(2, 0, 0, 1), np.array([400, 100, 0]) / 500 / 0.7)
    assert evaluate(ideal, rollout(tasks.get("cannon"), engine=engine), range(9)) > -1e-9
    heights = [tasks.get("cannon").start(generator(seed))[0] for seed in range(200)]
    assert -200 < min(heights) < -180 and 180 < max(heights) < 200
