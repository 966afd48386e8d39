"""Tetris without the falling: pick a rotation and a column, and the piece drops."""

import numpy as np

W, H = 10, 20
MAX_PIECES = 500
LINE_SCORES = (0, 40, 100, 300, 1200)

SHAPES = {
    "I": [[1, 1, 1, 1]],
    "O": [[1, 1], [1, 1]],
    "T": [[1, 1, 1], [0, 1, 0]],
    "S": [[0, 1, 1], [1, 1, 0]],
    "Z": [[1, 1, 0], [0, 1, 1]],
    "J": [[1, 0, 0], [1, 1, 1]],
    "L": [[0, 0, 1], [1, 1, 1]],
}
NAMES = list(SHAPES)

SPEC = dict(inputs=W + len(NAMES) + 2, outputs=4 * W)  # noqa: C408


def fits(board, piece, row, col):
    h, w = piece.shape
    if row + h > H or col + w > W:
        return False
    return not np.any(board[row : row + h, col : col + w] & piece)


def drop(board, piece, col):
    row = 0
    while fits(board, piece, row + 1, col):
        row += 1
    h, w = piece.shape
    board[row : row + h, col : col + w] |= piece


def clear_lines(board):
    full = board.all(axis=1)
    n = int(full.sum())
    if n:
        board = np.vstack([np.zeros((n, W), dtype=int), board[~full]])
    return board, n


def features(board, name):
    heights = np.where(board.any(axis=0), H - board.argmax(axis=0), 0)
    holes = heights.sum() - board.sum()
    bumpiness = np.abs(np.diff(heights)).sum()
    one_hot = np.zeros(len(NAMES))
    one_hot[NAMES.index(name)] = 1
    return np.concatenate([heights / H, one_hot, [holes / 40, bumpiness / 40]])


def play(act, rng):
    board = np.zeros((H, W), dtype=int)
    bag = []
    score = 0

    for _ in range(MAX_PIECES):
        if not bag:  # 7-bag randomiser
            bag = NAMES.copy()
            rng.shuffle(bag)
        name = bag.pop()
        rotations = [np.rot90(np.array(SHAPES[name]), k) for k in range(4)]

        legal = [fits(board, piece, 0, col) for piece in rotations for col in range(W)]
        if not any(legal):
            break

        turn, col = divmod(act(features(board, name), legal), W)
        drop(board, rotations[turn], col)
        board, lines = clear_lines(board)
        score += 1 + LINE_SCORES[lines]

    return score
