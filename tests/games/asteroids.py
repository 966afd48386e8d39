"""Asteroids on a wrap-around screen, where big rocks split into small ones."""

import math
from dataclasses import dataclass

SPEC = dict(inputs=11, outputs=5)  # noqa: C408

SIZE = 500.0
SECTORS = 8
RADIUS = {3: 40, 2: 22, 1: 11}
POINTS = {3: 20, 2: 50, 1: 100}
IDLE, LEFT, RIGHT, THRUST, FIRE = range(5)


@dataclass
class Vec:
    x: float = 0.0
    y: float = 0.0

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, k: float) -> "Vec":
        return Vec(self.x * k, self.y * k)

    @property
    def length(self) -> float:
        return math.hypot(self.x, self.y)

    @classmethod
    def polar(cls, angle: float, length: float = 1.0) -> "Vec":
        return cls(math.cos(angle) * length, math.sin(angle) * length)


@dataclass
class Body:
    pos: Vec
    vel: Vec
    size: int = 0
    ttl: int = 0

    def update(self) -> None:
        self.pos += self.vel
        self.pos.x %= SIZE
        self.pos.y %= SIZE

    def towards(self, other: "Body") -> Vec:
        dx = (other.pos.x - self.pos.x + SIZE / 2) % SIZE - SIZE / 2
        dy = (other.pos.y - self.pos.y + SIZE / 2) % SIZE - SIZE / 2
        return Vec(dx, dy)


def make_rock(rng, pos: Vec, size: int) -> Body:
    vel = Vec.polar(rng.uniform(0, math.tau), rng.uniform(0.5, 4.5 - size))
    return Body(pos, vel, size=size)


def radar(ship: Body, heading: float, rocks: list[Body]) -> list[float]:
    readings = [0.0] * SECTORS
    for rock in rocks:
        d = ship.towards(rock)
        bearing = math.atan2(d.y, d.x) - heading
        i = round(bearing / math.tau * SECTORS) % SECTORS
        readings[i] = max(readings[i], 1 - (d.length - RADIUS[rock.size]) / 250)
    return readings


def play(act, rng) -> int:
    ship = Body(Vec(SIZE / 2, SIZE / 2), Vec())
    heading = 0.0
    rocks: list[Body] = []
    bullets: list[Body] = []
    score = wave = cooldown = 0

    for _ in range(1500):
        if not rocks:
            wave += 1
            for _ in range(2 + wave):
                rocks.append(make_rock(rng, ship.pos + Vec.polar(rng.uniform(0, math.tau), 200), 3))

        sensors = (*radar(ship, heading, rocks), ship.vel.x / 5, ship.vel.y / 5, cooldown == 0)
        move = act(sensors, show={"ship": ship, "rocks": rocks, "bullets": bullets})
        cooldown = max(cooldown - 1, 0)
        if move in (LEFT, RIGHT):
            heading += 0.15 if move == RIGHT else -0.15
        elif move == THRUST:
            ship.vel += Vec.polar(heading, 0.25)
        elif move == FIRE and cooldown == 0:
            bullets.append(Body(ship.pos, ship.vel + Vec.polar(heading, 9), ttl=30))
            cooldown = 6
        ship.vel *= 0.98

        for body in [ship, *rocks, *bullets]:
            body.update()

        for bullet in bullets:
            bullet.ttl -= 1
            hit = next((r for r in rocks if bullet.towards(r).length < RADIUS[r.size]), None)
            if hit is not None:
                bullet.ttl = 0
                rocks.remove(hit)
                score += POINTS[hit.size]
                if hit.size > 1:
                    rocks.extend(make_rock(rng, hit.pos, hit.size - 1) for _ in range(2))
        bullets = [b for b in bullets if b.ttl > 0]

        if any(ship.towards(r).length < RADIUS[r.size] + 8 for r in rocks):
            break

    return score
