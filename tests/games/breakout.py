"""Breakout: keep the ball up with the paddle and knock out the wall."""

import math

SPEC = dict(inputs=6, outputs=3)  # noqa: C408

WIDTH = 400
HEIGHT = 300
ROWS = 5
COLS = 10
BRICK_W = WIDTH // COLS
BRICK_H = 12
WALL_TOP = 36
PADDLE_Y = 280
PADDLE_W = 60
PADDLE_SPEED = 9
ROW_POINTS = [7, 5, 3, 1, 1]


def serve(rng):
    angle = math.radians(rng.uniform(-40, 40))
    return WIDTH / 2, HEIGHT / 2, 5 * math.sin(angle), 5 * math.cos(angle)


def play(act, rng):
    bricks = [[True] * COLS for _ in range(ROWS)]
    paddle = WIDTH / 2
    x, y, dx, dy = serve(rng)
    lives = 3
    score = 0

    for _ in range(2000):
        left = sum(sum(row) for row in bricks)
        if left == 0:
            score += 50 * lives
            break

        sensors = [paddle / WIDTH, (x - paddle) / WIDTH, y / HEIGHT, dx / 10, dy / 10]
        sensors.append(left / (ROWS * COLS))
        move = act(sensors, show=(paddle, x, y, bricks))
        if move == 1:
            paddle -= PADDLE_SPEED
        elif move == 2:
            paddle += PADDLE_SPEED
        paddle = max(PADDLE_W / 2, min(WIDTH - PADDLE_W / 2, paddle))

        x += dx
        y += dy

        # walls and ceiling
        if x < 0 or x >= WIDTH:
            dx = -dx
            x = min(max(x, 0), WIDTH - 1)
        if y < 0:
            y, dy = 0, abs(dy)

        # bricks
        row = int((y - WALL_TOP) // BRICK_H)
        col = int(x // BRICK_W)
        if 0 <= row < ROWS and bricks[row][col]:
            bricks[row][col] = False
            score += ROW_POINTS[row]
            dy *= -1

        # the further from the middle of the paddle, the flatter the bounce
        if dy > 0 and PADDLE_Y <= y <= PADDLE_Y + 10 and abs(x - paddle) <= PADDLE_W / 2:
            offset = (x - paddle) / (PADDLE_W / 2)
            speed = min(math.hypot(dx, dy) * 1.04, 9.5)
            dx = speed * math.sin(offset * math.pi / 3)
            dy = -speed * math.cos(offset * math.pi / 3)

        if y > HEIGHT:
            lives -= 1
            if not lives:
                break
            x, y, dx, dy = serve(rng)

    return score
