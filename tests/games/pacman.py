"""A little Pac-Man with three ghosts and power pellets."""

from collections import deque

SPEC = dict(inputs=9, outputs=4)  # noqa: C408

MAZE = [
    "###############",
    "#o.....#.....o#",
    "#.##.#.#.#.##.#",
    "#.............#",
    "#.##.## ##.##.#",
    "#....#GGG#....#",
    "#.##.#####.##.#",
    "#......P......#",
    "#.##.#.#.#.##.#",
    "#o...#...#...o#",
    "###############",
]
DIRS = [(0, -1), (1, 0), (0, 1), (-1, 0)]


def find(char):
    return [(x, y) for y, line in enumerate(MAZE) for x, c in enumerate(line) if c == char]


WALLS = set(find("#"))


def neighbours(pos):
    x, y = pos
    for dx, dy in DIRS:
        if (x + dx, y + dy) not in WALLS:
            yield x + dx, y + dy


def distance(start, targets):
    """Steps through the maze to the closest target (breadth-first search)."""
    queue = deque([(start, 0)])
    seen = {start}
    while queue:
        pos, steps = queue.popleft()
        if pos in targets:
            return steps
        for nxt in neighbours(pos):
            if nxt not in seen:
                seen.add(nxt)
                queue.append((nxt, steps + 1))
    return 99


class Ghost:
    def __init__(self, home):
        self.home = home
        self.respawn()

    def respawn(self):
        self.pos = self.home
        self.came_from = None

    def move(self, target, scared, rng):
        options = [p for p in neighbours(self.pos) if p != self.came_from] or [self.came_from]
        self.came_from = self.pos
        if scared or rng.random() < 0.25:
            self.pos = options[rng.integers(len(options))]
        else:
            self.pos = min(options, key=lambda p: abs(p[0] - target[0]) + abs(p[1] - target[1]))


def play(act, rng):
    dots, pellets = set(find(".")), set(find("o"))
    ghosts = [Ghost(pos) for pos in find("G")]
    pac = find("P")[0]
    score = power = 0

    for tick in range(600):
        ahead = [(pac[0] + dx, pac[1] + dy) for dx, dy in DIRS]
        legal = [p not in WALLS for p in ahead]
        sensors = [power / 25]
        for targets in (dots | pellets, {g.pos for g in ghosts}):
            sensors += [0 if p in WALLS else 1 / (1 + distance(p, targets)) for p in ahead]
        pac = ahead[act(sensors, legal)]

        power = max(0, power - 1)
        if pac in dots:
            dots.remove(pac)
            score += 10
        elif pac in pellets:
            pellets.remove(pac)
            score += 50
            power = 25
        if not dots and not pellets:
            return score + 1000

        for ghost in ghosts:
            if ghost.pos != pac and (not power or tick % 2 == 0):
                ghost.move(pac, power > 0, rng)
            if ghost.pos == pac:
                if not power:
                    return score
                score += 200
                ghost.respawn()

    return score
