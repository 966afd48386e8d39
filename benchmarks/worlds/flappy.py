"""A bird flaps through the gaps in a row of pipes, and scores a point for each."""

WIDTH, HEIGHT = 288, 400
BIRD_X = 60
RADIUS = 12
GRAVITY = 1
FLAP = -8
MAX_FALL = 10
PIPE_WIDTH = 52
PIPE_SPEED = 4
SPACING = 160
GAP = 110
FRAMES = 2000

SPEC = dict(inputs=4, outputs=2)


def new_pipe(x, rng):
    return {"x": x, "gap": rng.uniform(110, HEIGHT - 110), "passed": False}


def hits(y, pipe):
    beside = pipe["x"] - RADIUS < BIRD_X < pipe["x"] + PIPE_WIDTH + RADIUS
    return beside and abs(y - pipe["gap"]) > GAP / 2 - RADIUS


def play(act, rng):
    y = HEIGHT / 2
    speed = 0
    pipes = [new_pipe(WIDTH, rng)]
    score = 0

    for frame in range(FRAMES):
        ahead = next(p for p in pipes if not p["passed"])
        if act(
            (y / HEIGHT, speed / MAX_FALL, (ahead["x"] - BIRD_X) / WIDTH, (ahead["gap"] - y) / GAP)
        ):
            speed = FLAP
        speed = min(speed + GRAVITY, MAX_FALL)
        y += speed

        for pipe in pipes:
            pipe["x"] -= PIPE_SPEED
            if not pipe["passed"] and pipe["x"] + PIPE_WIDTH < BIRD_X - RADIUS:
                pipe["passed"] = True
                score += 1
        if pipes[-1]["x"] < WIDTH - SPACING:
            pipes.append(new_pipe(WIDTH, rng))
        if pipes[0]["x"] < -PIPE_WIDTH:
            pipes.pop(0)

        if y < 0 or y > HEIGHT or any(hits(y, p) for p in pipes):
            break

    return score + frame / FRAMES
