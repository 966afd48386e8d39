"""A creature roams a field and eats berries before its energy runs out."""

import math
from dataclasses import dataclass

FIELD = 100
BERRIES = 12
REACH = 4
LIFETIME = 600

SPEC = dict(inputs=4, outputs=2, bounds=[(-0.5, 0.5), (0, 2)])


@dataclass
class Berry:
    x: float
    y: float
    energy: float = 25


class Creature:
    def __init__(self, x, y, heading):
        self.x = x
        self.y = y
        self.heading = heading
        self.energy = 100
        self.eaten = 0

    @property
    def alive(self):
        return self.energy > 0

    def distance(self, thing):
        return math.hypot(thing.x - self.x, thing.y - self.y)

    def bearing(self, thing):
        return math.atan2(thing.y - self.y, thing.x - self.x) - self.heading

    def move(self, turn, speed):
        self.heading += turn
        self.x = max(0, min(FIELD, self.x + speed * math.cos(self.heading)))
        self.y = max(0, min(FIELD, self.y + speed * math.sin(self.heading)))
        self.energy -= 0.5 + 0.2 * speed**2

    def eat(self, berry):
        self.energy = min(self.energy + berry.energy, 150)
        self.eaten += 1


def grow(rng):
    return Berry(rng.uniform(0, FIELD), rng.uniform(0, FIELD))


def play(act, rng):
    me = Creature(FIELD / 2, FIELD / 2, rng.uniform(0, 2 * math.pi))
    food = [grow(rng) for _ in range(BERRIES)]
    age = 0
    while me.alive and age < LIFETIME:
        berry = min(food, key=me.distance)
        angle = me.bearing(berry)
        turn, speed = act(
            [math.sin(angle), math.cos(angle), me.distance(berry) / FIELD, me.energy / 100]
        )
        me.move(turn, speed)
        if me.distance(berry) < REACH:
            me.eat(berry)
            food.remove(berry)
            food.append(grow(rng))
        age += 1
    return me.eaten
