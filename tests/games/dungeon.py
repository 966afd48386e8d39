"""A tiny roguelike: fight, loot and find the stairs before the torch burns out."""

SPEC = dict(inputs=13, outputs=5)  # noqa: C408

SIZE = 13
STEPS = {0: (0, -1), 1: (0, 1), 2: (-1, 0), 3: (1, 0)}
DRINK = 4
BESTIARY = {
    "rat": {"hp": 3, "die": 2, "xp": 2},
    "goblin": {"hp": 6, "die": 4, "xp": 5},
    "troll": {"hp": 14, "die": 6, "xp": 15},
}


def sign(n):
    return (n > 0) - (n < 0)


def new_level(rng, depth):
    # drunkard's walk, so that everything is connected
    x = y = SIZE // 2
    floor = {(x, y)}
    while len(floor) < 70:
        dx, dy = STEPS[int(rng.integers(4))]
        x = min(SIZE - 1, max(0, x + dx))
        y = min(SIZE - 1, max(0, y + dy))
        floor.add((x, y))

    tiles = sorted(floor)
    spots = [tiles[i] for i in rng.permutation(len(tiles))]
    monsters = []
    for _ in range(2 + depth):
        kind = rng.choice(list(BESTIARY), p=[0.5, 0.35, 0.15])
        monsters.append({"name": kind, "pos": spots.pop(), **BESTIARY[kind]})
    loot = {spots.pop(): item for item in ["gold", "gold", "gold", "potion", "sword"]}
    return floor, monsters, loot, spots.pop(), spots.pop()


def play(act, rng):
    hero = {"hp": 25, "attack": 1, "potions": 1, "gold": 0, "xp": 0}
    depth = 1
    floor, monsters, loot, stairs, pos = new_level(rng, depth)
    log = []

    def roll(sides, times=1):
        return int(rng.integers(1, sides + 1, size=times).sum())

    def monster_at(tile):
        for m in monsters:
            if m["pos"] == tile:
                return m
        return None

    def compass(places):
        if not places:
            return [0, 0]
        x, y = min(places, key=lambda p: abs(p[0] - pos[0]) + abs(p[1] - pos[1]))
        return [(x - pos[0]) / SIZE, (y - pos[1]) / SIZE]

    torch = 400
    while hero["hp"] > 0 and torch > 0 and depth <= 8:
        torch -= 1
        around = [(pos[0] + dx, pos[1] + dy) for dx, dy in STEPS.values()]
        senses = [-1 if monster_at(t) else int(t in floor) for t in around]
        senses += compass([stairs]) + compass(loot.keys()) + compass([m["pos"] for m in monsters])
        senses += [hero["hp"] / 25, hero["potions"] / 3, torch / 400]
        allowed = [t in floor for t in around] + [hero["potions"] > 0]
        choice = act(senses, allowed, show=log[-3:])

        if choice == DRINK:
            hero["potions"] -= 1
            hero["hp"] = min(25, hero["hp"] + roll(6, times=2))
        elif foe := monster_at(around[choice]):
            foe["hp"] -= roll(4) + hero["attack"]
            if foe["hp"] <= 0:
                monsters.remove(foe)
                hero["xp"] += foe["xp"]
                log.append(f"You slay the {foe['name']}.")
        else:
            pos = around[choice]
            item = loot.pop(pos, None)
            if item == "gold":
                hero["gold"] += roll(10) * depth
            elif item == "potion":
                hero["potions"] += 1
            elif item == "sword":
                hero["attack"] += 1
            if pos == stairs:
                depth += 1
                floor, monsters, loot, stairs, pos = new_level(rng, depth)
                continue

        for m in monsters:
            mx, my = m["pos"]
            gap = abs(pos[0] - mx) + abs(pos[1] - my)
            if gap == 1:
                if roll(20) > 10:
                    hero["hp"] -= roll(m["die"])
            elif gap <= 4:
                for tile in ((mx + sign(pos[0] - mx), my), (mx, my + sign(pos[1] - my))):
                    if tile in floor and not monster_at(tile):
                        m["pos"] = tile
                        break

    return hero["gold"] + hero["xp"] + 25 * (depth - 1)
