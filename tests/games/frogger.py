"""Frogger: hop over the road, ride the logs and get to the far bank."""

from collections import deque
from typing import NamedTuple

SPEC = dict(inputs=18, outputs=5)  # noqa: C408

COLUMNS = 13
TIME_LIMIT = 120
HOPS = ((0, 0), (0, 1), (0, -1), (-1, 0), (1, 0))


class Lane(NamedTuple):
    kind: str
    direction: int = 0
    period: int = 1  # moves once in this many ticks
    pattern: str = "." * COLUMNS


LANES = [
    Lane("grass"),
    Lane("road", 1, 3, "X....X...X..."),
    Lane("road", -1, 2, "XX.....XX...."),
    Lane("road", 1, 1, "X............"),
    Lane("grass"),
    Lane("river", -1, 3, "XXXX..XXXX..."),
    Lane("river", 1, 2, "XXX..XXX..XX."),
    Lane("river", -1, 4, "XX..XX..XXX.."),
    Lane("grass"),
]


class Frogger:
    def __init__(self, rng):
        self.rows = []
        for lane in LANES:
            cells = deque(c == "X" for c in lane.pattern)
            cells.rotate(int(rng.integers(COLUMNS)))
            self.rows.append(cells)
        self.ticks = 0
        self.lives = 3
        self.crossings = 0
        self.score = 0
        self.new_frog()

    def new_frog(self):
        self.x, self.y = COLUMNS // 2, 0
        self.furthest = 0
        self.timer = TIME_LIMIT

    @property
    def over(self):
        return self.lives == 0 or self.crossings == 5

    def is_safe(self, x, y):
        if x not in range(COLUMNS) or y not in range(len(LANES)):
            return False
        if LANES[y].kind == "river":
            return self.rows[y][x]
        return not self.rows[y][x]

    def observe(self):
        view = [
            1.0 if self.is_safe(self.x + dx, self.y + dy) else 0.0
            for dy in (-1, 0, 1)
            for dx in range(-2, 3)
        ]
        here, ahead = LANES[self.y : self.y + 2]
        return [*view, here.direction, ahead.direction / ahead.period, self.x / COLUMNS]

    def step(self, action):
        dx, dy = HOPS[action]
        self.x += dx
        self.y = max(0, self.y + dy)
        self.ticks += 1
        self.timer -= 1
        alive = self.is_safe(self.x, self.y)

        for y, (lane, cells) in enumerate(zip(LANES, self.rows, strict=True)):
            if self.ticks % lane.period == 0:
                cells.rotate(lane.direction)
                if y == self.y and lane.kind == "river":
                    self.x += lane.direction

        if not (alive and self.is_safe(self.x, self.y)) or self.timer <= 0:
            self.lives -= 1
            self.new_frog()
        elif self.y == len(LANES) - 1:
            self.crossings += 1
            self.score += 100 + self.timer // 2
            self.new_frog()
        elif self.y > self.furthest:
            self.furthest = self.y
            self.score += 10


def play(act, rng):
    game = Frogger(rng)
    while not game.over:
        game.step(act(game.observe(), show=game))
    return game.score
