"""One neuron aims a cannon, and corrects itself by how far each shot missed."""

import numpy as np

from atoms import correct, create_neuron, fire, saturating

# The barrel is the line y = w x + b, and the target stands still.
barrel, distance, target = create_neuron(1, seed=0), [2.0], 1.5
print("A fixed target")
for shot in range(1, 11):
    miss = target - fire(barrel, distance, "identity")
    barrel = correct(barrel, distance, miss, rate=0.1)
    print(f"  shot {shot:>2} misses by {abs(miss):.4f}")

# Now it moves up or down while the ball flies. The neuron sees its height and speed, and has to
# learn how far to lead it. The barrel cannot be steeper than 0.7.
FIELD, DISTANCE, FLIGHT = 400, 500, 100
rng, gunner, misses = np.random.default_rng(0), create_neuron(2, seed=0), []
for _ in range(300):
    height, speed = rng.uniform(-FIELD / 2, FIELD / 2), rng.uniform(-1, 1)
    seen = [height / FIELD, speed]
    miss = height + speed * FLIGHT - DISTANCE * fire(gunner, seen, saturating(0.7))
    gunner = correct(gunner, seen, miss / DISTANCE, rate=0.3)
    misses.append(abs(miss))

print(f"A moving target, in a field {FIELD} high")
for first in range(0, len(misses), 50):
    print(f"  shots {first + 1:>3} to {first + 50:>3} miss by {np.mean(misses[first:][:50]):.2f}")
