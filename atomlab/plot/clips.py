"""One episode as a run of pictures."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from atomlab.gym import GymTask
from atomlab.plot import scenes
from atomlab.plot.canvas import GREY, PLAIN, Axes, offscreen
from organisms import Net
from organisms.worlds.outcome import Episode
from organisms.worlds.world import World
from quarks import Array

Draw = Callable[[Axes, Any], object]

_TICK = 0.05


@dataclass(frozen=True)
class Clip:
    """The user's `draw` paints each frame on new axes. Without it, `scene` paints them."""

    title: str
    episode: Episode
    cut: bool  # before the episode's end, as far as is known
    scene: scenes.Scene
    draw: Draw | None = None
    tick: float = _TICK  # seconds that a step takes on screen
    parts: int = 1  # the most frames for a step
    film: Callable[[list[int]], Episode | None] | None = None  # plays again, with photos

    @property
    def steps(self) -> int:
        return max(1, len(self.episode.actions))


def clip_of(label: str, net: Net, task: World, seed: int, steps: int, draw: Draw | None) -> Clip:
    episode = task.replay(net, seed, steps)
    if not len(episode.actions):
        raise ValueError(f"{task.name} ends before its first step on seed {seed}. Try another.")
    cut = len(episode.actions) == steps < task.steps
    scene, tick, parts = scenes.staging(task)
    clip = Clip(label, episode, cut, scene, draw, tick, 1 if draw else parts)
    if isinstance(task, GymTask):
        film = None if draw else partial(task.filmed, net, seed)
        return replace(clip, tick=1 / task.fps if task.fps else _TICK, film=film)
    return clip


def moments(steps: int, frames: int, parts: int) -> list[Any]:
    """Evenly spaced, from the start to the end. A step has up to `parts` frames."""
    parts = max(1, min(parts, (frames - 1) // steps))
    if parts > 1:
        return [part / parts for part in range(steps * parts + 1)]
    return [*range(0, steps, -(-steps // (frames - 1))), steps]


def pictures(clip: Clip, times: list[Any], size: tuple[float, float]) -> Iterator[Array]:
    """The backdrop is painted once. Each frame adds what moves, and takes it away again."""
    times = [min(t, clip.steps) for t in times]
    if clip.film is not None and (filmed := clip.film(times)) is not None:
        clip = replace(clip, episode=filmed, scene=scenes.photos)
    figure = offscreen(figsize=size, dpi=100)
    canvas, narrow = figure.canvas, size[0] < 4
    title = clip.title + f", first {clip.steps:,} steps" * clip.cut
    figure.text(
        0.5 if narrow else 0.03,
        0.97,
        title,
        ha="center" if narrow else "left",
        va="top",
        size=9,
        **PLAIN,
    )
    place = (0.5, 0.92) if narrow else (0.97, 0.97)
    counter = figure.text(
        *place, "", ha="center" if narrow else "right", va="top", size=9, color=GREY
    )
    stage = (0.03, 0.03, 0.94, 0.82 if narrow else 0.86)
    paint = _drawn(figure, stage, clip, clip.draw) if clip.draw else _staged(figure, stage, clip)
    canvas.draw()
    backdrop, last = canvas.copy_from_bbox(figure.bbox), None
    for t in times:
        if t != last:
            moving, last = paint(t), t
            counter.set_text(_progress(clip, int(t)))
            canvas.restore_region(backdrop)
            for artist in [*sorted(moving, key=lambda artist: artist.zorder), counter]:
                figure.draw_artist(artist)
            for artist in moving:
                artist.remove()
        yield np.asarray(canvas.buffer_rgba())[..., :3].copy()


def _staged(figure: Any, stage: tuple[float, ...], clip: Clip) -> Callable[[Any], list[Any]]:
    ax = figure.add_axes(stage)
    moment = clip.scene(ax, clip.episode)
    ax.autoscale_view()
    ax.autoscale(False)

    def paint(t: Any) -> list[Any]:
        still = set(ax.get_children())
        moment(t)
        return [artist for artist in ax.get_children() if artist not in still]

    return paint


def _drawn(
    figure: Any, stage: tuple[float, ...], clip: Clip, draw: Draw
) -> Callable[[Any], list[Any]]:
    """A step with no frame shows the latest one. With none at all, `draw` gets observations."""
    frames = clip.episode.frames
    if all(frame is None for frame in frames):
        frames = list(map(tuple, clip.episode.observations.tolist()))
    across, up = figure.get_size_inches()  # the margins leave room for ticks, labels and a title
    box = (0.65 / across, 0.5 / up, 1 - 0.85 / across, stage[3] + stage[1] - 0.7 / up)
    shown = [t for t, frame in enumerate(frames) if frame is not None]

    def paint(t: int) -> list[Any]:
        ax = figure.add_axes(box)
        draw(ax, frames[shown[max(0, bisect_right(shown, t) - 1)]])
        if not ax.axison and not ax.get_title():
            ax.set_position(stage)
        return [ax]

    return paint


def _progress(clip: Clip, t: int) -> str:
    episode = clip.episode
    if episode.rewards is not None:
        return f"step {t:,}   return {_amount(episode.rewards[:t].sum())}"
    ended = t >= clip.steps and not clip.cut
    return f"step {t:,}" + f"   score {_amount(episode.score)}" * ended


def _amount(x: float) -> str:
    return f"{x:,.{2 if abs(x) < 10 and x % 1 else 0}f}"
