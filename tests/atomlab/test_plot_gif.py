"""A GIF shows the episode that was scored."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageSequence

from atomlab import from_gym, plot, tasks
from atomlab.plot import scenes
from atomlab.plot.canvas import offscreen
from molecules import dense, recurrent
from organisms import Task, createNet, episodic, evaluate, putWeights, replay, rollout, stack

COUNTER = Task(
    name=r"$\nonsense{$",
    inputs=2,
    outputs=2,
    start=lambda rng: (0.0,),
    observe=lambda state: (state[0], 1.0),
    step=lambda state, action: ((state[0] + 1,), 1.0, False),
    steps=10**9,
)


class Fade(gymnasium.Env):
    """Its screen turns redder with each of 23 steps."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space, action_space = gymnasium.spaces.Discrete(24), gymnasium.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, 1.0, self.time == 23, False, {}

    def render(self):
        return np.full((30, 40, 3), (10 * self.time, 0, 0), np.uint8)


def player(task):
    net = stack(task.inputs, recurrent(3), dense(task.outputs), dtype=np.float64)
    return putWeights(net, net.weights + 0.5)  # or a sweeper would stand still


def film(task, folder, net=None, **settings):
    with Image.open(plot.gif(net or player(task), task, folder / "a.gif", **settings)) as gif:
        return np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)])


def blue_pixels(frames):
    return (frames[..., 2].astype(int) - frames[..., 0] > 100).sum(axis=(1, 2))


@pytest.mark.parametrize("name", [n for n in tasks.names() if isinstance(tasks.get(n), Task)])
def test_each_built_in_task_has_a_scene_that_moves(name, tmp_path):
    task = replace(tasks.get(name), steps=40)
    assert getattr(scenes.staging(task)[0], "func", None) is not scenes.traces
    assert task.input_names and task.action_names
    frames = film(task, tmp_path, frames=5)
    assert 2 <= len(frames) <= 5
    assert (frames[0, 40:] != frames[-1, 40:]).any()  # below the counter
    assert (frames[:, 0, 0] == 255).all()
    score = evaluate(player(task), rollout(task, engine="numpy"), seeds=[3])
    assert replay(player(task), task, 3).score == score


def test_the_acrobots_tip_is_where_the_task_measures_it():
    task, ax = tasks.get("acrobot"), offscreen().add_subplot()
    episode = task.replay(player(task), 0, 20)
    scenes.staging(task)[0](ax, episode)(20)
    upper, lower = episode.frames[20][:2]
    assert ax.lines[-2].get_ydata()[1] == pytest.approx(-np.cos(upper) - np.cos(upper + lower))


def test_a_long_episode_is_cut_and_thinned_for_the_users_hook(tmp_path):
    states = []
    frames = film(COUNTER, tmp_path, steps=10, frames=5, draw=lambda ax, s: states.append(s))
    assert states == [(0,), (3,), (6,), (9,), (10,)]
    assert len(frames) == 5


def test_a_task_of_your_own_gets_traces_whatever_its_name(tmp_path):
    assert scenes.staging(replace(COUNTER, name="cartpole"))[0].func is scenes.traces
    blue = blue_pixels(film(COUNTER, tmp_path, steps=4))
    assert len(blue) == 5 and (np.diff(blue[:4]) > 0).all()


@pytest.mark.parametrize(("most", "steps"), [(2, [0, 23]), (8, [0, 4, 8, 12, 16, 20, 23])])
def test_an_environment_is_filmed_evenly_to_its_end(most, steps, tmp_path):
    reds = film(from_gym(Fade), tmp_path, frames=most)[:, 180, 240, 0]
    assert np.allclose(reds, 10 * np.array(steps), atol=5)


def test_gymnasium_plays_the_scored_episode():
    task = from_gym("CartPole-v1")
    episode = task.filmed(player(task), 5, [0, 2, 500])
    assert episode.score == evaluate(player(task), rollout(task), seeds=[5])
    assert episode.frames[2].shape == (400, 600, 3) and episode.frames[1] is None


def test_an_environment_that_does_not_render_gets_traces(tmp_path):
    class Broken(Fade):
        def render(self):
            raise RuntimeError("no screen")

    with pytest.warns(UserWarning, match="cannot render.*no screen"):
        broken = film(from_gym(Broken), tmp_path, frames=2)
    unasked = film(from_gym(lambda: Fade()), tmp_path, frames=2)
    assert blue_pixels(broken)[-1] > 500 and blue_pixels(unasked)[-1] > 500


@pytest.mark.parametrize("task", [tasks.get("pendulum"), tasks.get("cannon"), from_gym(Fade)])
def test_a_net_of_nan_ends_its_episode_at_once(task, tmp_path):
    net = putWeights(player(task), player(task).weights * np.nan)
    assert len(film(task, tmp_path, net, frames=2)) == 2


def walk(act, rng):
    """Three steps, and three more for a net that picks action 1. It shows the odd ones."""
    steps = 3 + 3 * act([0.0])
    for step in range(1, steps):
        act([step], show=step if step % 2 else None)
    return steps


def redden(ax, step):
    ax.set_facecolor((step / 5, 0, 0))


SHORT, LONG = (putWeights(createNet(1, 0, 0, 2), [0, 0, 0, bias]) for bias in (-1, 1))


def test_a_task_draws_itself_unless_gif_is_told_otherwise(tmp_path):
    own, other = [], []
    task = replace(COUNTER, steps=2, draw=lambda ax, state: own.append(state))
    film(task, tmp_path)
    film(task, tmp_path, draw=lambda ax, state: other.append(state))
    assert own == other == [(0,), (1,), (2,)]


def test_a_step_that_shows_nothing_keeps_the_latest_frame(tmp_path):
    frames = film(episodic(walk, 1, 2, draw=redden), tmp_path, LONG)
    assert np.allclose(frames[:, 180, 240, 0] / 51, [1, 1, 1, 3, 3, 5, 5], atol=0.2)


def test_a_game_that_shows_nothing_gets_traces_or_draws_its_sensors(tmp_path):
    seen, task = [], episodic(lambda act, rng: act([1]) + act([2]), 1, 2)
    assert blue_pixels(film(task, tmp_path, LONG))[-1] > 200
    film(task, tmp_path, LONG, draw=lambda ax, frame: seen.append(frame))
    assert seen == [(1,), (2,), (2,)]


def test_several_nets_play_in_turn_or_side_by_side(tmp_path):
    task, nets = episodic(walk, 1, 2, draw=redden), {r"$\first{$": SHORT, "second": LONG}
    in_turn = film(task, tmp_path, nets)[:, 180, 240, 0] / 51
    assert np.allclose(in_turn, [1, 1, 1, 1, 1, 1, 1, 3, 3, 5, 5], atol=0.2)
    panels = film(task, tmp_path, [SHORT, LONG], side_by_side=True)[:, 150, [160, 480], 0] / 51
    assert np.allclose(panels.T, [[1] * 7, [1, 1, 1, 3, 3, 5, 5]], atol=0.2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"net": createNet(3, 0, 0, 2)}, "2 inputs and 2 outputs"),
        ({"task": "cartpole"}, "tasks.get"),
        ({"path": "a.mp4"}, "ends in .gif"),
        ({"net": [createNet(2, 0, 0, 2)] * 17}, "1 to 16 nets"),
        ({"frames": 1}, "at least 2"),
    ],
)
def test_mistakes_are_named(change, words, tmp_path):
    arguments = {"net": player(COUNTER), "task": COUNTER, "path": tmp_path / "a.gif"}
    with pytest.raises((TypeError, ValueError), match=words):
        plot.gif(**arguments | change)
