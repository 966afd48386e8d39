"""Trade three commodities through a year of booms, busts and rumours."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

SPEC = dict(inputs=11, outputs=3, bounds=[(-1, 1)] * 3)  # noqa: C408

DAYS = 250
START_CASH = 1000.0
FEE = 0.003
GOODS = [("grain", 20.0, 0.01), ("copper", 55.0, 0.02), ("spice", 140.0, 0.04)]
DRIFT = {"boom": 0.004, "calm": 0.0, "bust": -0.005}


@dataclass
class Market:
    name: str
    price: float
    volatility: float
    history: deque = field(default_factory=lambda: deque(maxlen=10))

    def __post_init__(self):
        self.fair_price = self.price
        self.history.append(self.price)

    def tick(self, rng, drift):
        pull = 0.03 * math.log(self.fair_price / self.price)
        self.price *= math.exp(drift + pull + self.volatility * rng.standard_normal())
        if rng.random() < 0.01:  # a shipwreck or a glut
            self.price *= rng.lognormal(mean=0.0, sigma=0.15)
        self.history.append(self.price)

    def trend(self):
        return self.price / statistics.fmean(self.history) - 1


def play(act, rng):
    markets = [Market(*good) for good in GOODS]
    stock = dict.fromkeys((m.name for m in markets), 0)
    cash = peak = START_CASH
    drawdown = 0.0
    mood, days_left = "calm", 10

    def worth():
        return cash + sum(stock[m.name] * m.price for m in markets)

    def trade(market, units):
        nonlocal cash
        cost = units * market.price
        cash -= cost + abs(cost) * FEE
        stock[market.name] += units

    for _day in range(DAYS):
        rumour = 200 * DRIFT[mood] + rng.normal(scale=0.8)
        sensors = [cash / worth(), rumour]
        for m in markets:
            share = stock[m.name] * m.price / worth()
            sensors.extend([10 * m.trend(), math.log(m.price / m.fair_price), share])
        orders = act(sensors)

        # sell first, so that the money is there to buy with
        for order, m in sorted(zip(orders, markets, strict=True), key=lambda pair: pair[0]):
            if order < -0.2:
                trade(m, -math.ceil(-order * stock[m.name]))
            elif order > 0.2:
                trade(m, math.floor(order * cash / (m.price * (1 + FEE))))

        days_left -= 1
        if days_left <= 0:
            mood = rng.choice([other for other in DRIFT if other != mood])
            days_left = 5 + rng.poisson(20)
        for m in markets:
            m.tick(rng, DRIFT[mood])

        peak = max(peak, worth())
        drawdown = max(drawdown, 1 - worth() / peak)
        if worth() < START_CASH / 4:
            break

    return round(worth() - START_CASH - 200 * drawdown, 2)
