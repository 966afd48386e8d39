"""An episode as a GIF."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from atomlab.extras import require
from atomlab.files import PathLike
from atomlab.files.disk import write_atomically
from atomlab.gym import GymTask
from atomlab.plot import scenes
from atomlab.plot.canvas import GREY, PLAIN, Axes, matplotlib, offscreen, one_net, shortened
from atomlab.plot.replays import Replay, replay_gym, replay_task
from organisms import Net, Task, rollout
from quarks import Array
from quarks.checks import whole

Draw = Callable[[Axes, tuple[float, ...]], object]

_QUICKEST, _SLOWEST, _PAUSE = 0.02, 0.5, 1.0  # seconds that a frame lasts, and the last one


def gif(
    net: Net,
    task: Task | GymTask,
    path: PathLike,
    *,
    seed: int = 0,
    steps: int = 1000,
    frames: int = 200,
    draw: Draw | None = None,
) -> Path:
    """Write a GIF of the episode that `rollout` scores for this seed, and return its path.

    It shows at most the first `steps`, thinned to at most `frames`. Built-in tasks and Gymnasium
    environments that render draw themselves. For your own, `draw(ax, state)` paints one state (of
    an environment, one observation) on empty axes; without it you get traces of the observations.
    """
    path, seed, frames = Path(path), whole("seed", seed, 0), whole("frames", frames, 2)
    if not isinstance(task, Task | GymTask):
        raise TypeError(f"gif needs a task, from tasks.get, from_gym or Task, but got {task!r}.")
    if path.suffix.lower() != ".gif":
        raise ValueError(f"gif writes a file that ends in .gif, but got {path}.")
    rollout(task, engine="numpy").fitted(one_net(net, "gif"))
    steps, parts = min(whole("steps", steps), task.steps), 1
    with matplotlib("style").context("default"), np.errstate(all="ignore"):
        if isinstance(task, Task):
            replay = replay_task(net, task, seed, steps)
            scene, replay.tick, parts = scenes.staging(task)
        else:
            replay = replay_gym(net, task, seed, steps, 0 if draw else frames)
            scene = scenes.photos if replay.photos else scenes.traces
        times = list(replay.photos) or _times(replay.steps, frames, 1 if draw else parts)
        cut = not replay.over and steps < task.steps
        title = shortened(task.name, 24) + f", first {steps:,} steps" * cut
        pictures = list(_film(replay, times, title, scene, draw))
    seconds = float(np.clip((times[1] - times[0]) * replay.tick, _QUICKEST, _SLOWEST))
    write_atomically(path, _encoded(pictures, seconds))
    return path


def _times(steps: int, frames: int, parts: int) -> list[Any]:
    """Evenly spaced, from the start to the end. A step has up to `parts` frames."""
    parts = max(1, min(parts, (frames - 1) // steps))
    if parts > 1:
        return [part / parts for part in range(steps * parts + 1)]
    return [*range(0, steps, -(-steps // (frames - 1))), steps]


def _film(
    replay: Replay, times: list[Any], title: str, scene: scenes.Scene, draw: Draw | None
) -> Iterator[Array]:
    """The backdrop is painted once. Each frame adds what moves, and takes it away again."""
    figure = offscreen(figsize=(4.8, 3.6), dpi=100)
    canvas = figure.canvas
    figure.text(0.03, 0.97, title, va="top", size=9, **PLAIN)
    counter = figure.text(0.97, 0.97, "", ha="right", va="top", size=9, color=GREY)
    if draw is None:
        ax = figure.add_axes((0.03, 0.03, 0.94, 0.86))
        moment = scene(ax, replay)
        ax.autoscale_view()
        ax.autoscale(False)
    canvas.draw()
    backdrop = canvas.copy_from_bbox(figure.bbox)
    for t in times:
        if draw is None:
            still = set(ax.get_children())
            moment(t)
            moving = [artist for artist in ax.get_children() if artist not in still]
        else:
            moving = [figure.add_axes((0.12, 0.13, 0.82, 0.72))]
            draw(moving[0], tuple((replay.states or replay.seen)[t].tolist()))
        total = replay.returns[int(t)]
        counter.set_text(f"step {int(t):,}   return {total:,.{2 if abs(total) < 10 else 0}f}")
        canvas.restore_region(backdrop)
        for artist in [*sorted(moving, key=lambda artist: artist.zorder), counter]:
            figure.draw_artist(artist)
        yield np.asarray(canvas.buffer_rgba())[..., :3].copy()
        for artist in moving:
            artist.remove()


def _encoded(pictures: list[Array], seconds: float) -> bytes:
    """With one palette for all frames, nothing flickers and only what changed is stored."""
    image = require("PIL.Image", "plot")
    samples = np.concatenate([picture[::3, ::3] for picture in pictures])
    palette = image.fromarray(samples).quantize(127, image.Quantize.MAXCOVERAGE)
    colors = np.array(palette.getpalette(), np.uint8).reshape(-1, 3)
    colors[colors.min(axis=1) >= 246] = 255  # or the paper comes out tinted
    palette.putpalette(colors.tobytes())
    first, *rest = (
        image.fromarray(picture).quantize(palette=palette, dither=image.Dither.NONE)
        for picture in pictures
    )
    durations = [10 * round(100 * s) for s in [seconds] * len(rest) + [_PAUSE]]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()
