"""Lunar lander: set down gently on the pad before the fuel runs out."""

import numpy as np

SPEC = dict(inputs=8, outputs=2, bounds=[(0.0, 1.0), (-1.0, 1.0)])  # noqa: C408

DT = 0.1  # s
GRAVITY = np.array([0.0, -1.62])  # m/s^2
DRY_MASS = 800.0  # kg
FUEL_MASS = 120.0  # kg
MAX_THRUST = 4000.0  # N
EXHAUST_VELOCITY = 1500.0  # m/s
RCS_ACCEL = 1.2  # rad/s^2
T_MAX = 90.0  # s


def make_terrain(rng, n=21):
    """Random-walk ground profile, with three points levelled for the pad."""
    xs = np.linspace(-100, 100, n)
    ys = np.cumsum(rng.normal(0, 2.5, size=n))
    ys -= ys.min()
    k = rng.integers(4, n - 4)
    ys[k - 1 : k + 2] = ys[k]
    return xs, ys, np.array([xs[k], ys[k]])


def rotation(theta):
    c, s = np.cos(theta), np.sin(theta)
    return np.array([[c, -s], [s, c]])


def play(act, rng):
    xs, ys, pad = make_terrain(rng)
    r = np.array([rng.uniform(-40, 40), 100.0])
    v = rng.normal(0, 2, 2)
    theta, omega = 0.0, 0.0
    fuel = FUEL_MASS
    t = 0.0

    while t < T_MAX:
        altitude = r[1] - np.interp(r[0], xs, ys)
        if altitude <= 0 or abs(r[0]) > 100 or r[1] > 200:
            break

        state = np.hstack([(pad - r) / 100, v / 10, theta, omega, altitude / 100, fuel / FUEL_MASS])
        throttle, torque = act(state)

        thrust = MAX_THRUST * throttle if fuel > 0 else 0.0
        fuel = max(0.0, fuel - thrust / EXHAUST_VELOCITY * DT)
        a = GRAVITY + rotation(theta) @ np.array([0.0, thrust]) / (DRY_MASS + fuel)

        # semi-implicit Euler
        v += a * DT
        r += v * DT
        omega = np.clip(omega + RCS_ACCEL * torque * DT, -2, 2)
        theta = (theta + omega * DT + np.pi) % (2 * np.pi) - np.pi
        t += DT

    miss = np.linalg.norm(pad - r)
    speed = np.linalg.norm(v)
    score = 100 * np.exp(-miss / 40) - 3 * speed - 20 * abs(theta)
    if altitude <= 0 and speed < 2.5 and abs(theta) < np.deg2rad(12):
        score += 50
        if miss < 10:
            score += 100 + fuel
    return float(score)
