"""Connect Four, best of five, against a computer that looks one move ahead."""

SPEC = dict(inputs=42, outputs=7)  # noqa: C408

EMPTY = 0
PLAYER = 1
COMPUTER = -1


def make_board():
    board = []
    for _ in range(6):
        board.append([EMPTY] * 7)
    return board


def open_columns(board):
    return [c for c in range(len(board[0])) if board[0][c] == EMPTY]


def drop_piece(board, column, who):
    for row in reversed(range(len(board))):
        if board[row][column] == EMPTY:
            board[row][column] = who
            return row
    raise ValueError("column " + str(column) + " is full")


# how many of these pieces are in a row from here, going one way
def count_line(board, row, col, d_row, d_col, who):
    if row < 0 or row > 5 or col < 0 or col > 6:
        return 0
    if board[row][col] != who:
        return 0
    return 1 + count_line(board, row + d_row, col + d_col, d_row, d_col, who)


def is_winner(board, row, col):
    who = board[row][col]
    for d_row, d_col in [[0, 1], [1, 0], [1, 1], [1, -1]]:
        forwards = count_line(board, row, col, d_row, d_col, who)
        backwards = count_line(board, row, col, -d_row, -d_col, who)
        if forwards + backwards - 1 >= 4:
            return True
    return False


def computer_move(board, rng):
    columns = open_columns(board)
    # win if it can, otherwise block (but sometimes it doesn't notice)
    if rng.random() > 0.2:
        for who in [COMPUTER, PLAYER]:
            for column in columns:
                test_board = [row[:] for row in board]
                row = drop_piece(test_board, column, who)
                if is_winner(test_board, row, column):
                    return column
    # it likes the middle best
    weights = [4 - abs(c - 3) for c in columns]
    return rng.choice(columns, p=[w / sum(weights) for w in weights])


def play_round(act, rng, turn):
    board = make_board()
    moves = 0
    while len(open_columns(board)) > 0:
        if turn == PLAYER:
            inputs = []
            for row in board:
                inputs = inputs + row
            column = act(inputs, [cell == EMPTY for cell in board[0]], show=board)
        else:
            column = computer_move(board, rng)
        landed = drop_piece(board, column, turn)
        moves = moves + 1
        if is_winner(board, landed, column):
            return ("win" if turn == PLAYER else "loss"), moves
        turn = -turn
    return "draw", moves


def play(act, rng):
    results = {"win": 0, "draw": 0, "loss": 0}
    total_moves = 0
    for number in range(5):
        starter = PLAYER if number % 2 == 0 else COMPUTER
        result, moves = play_round(act, rng, starter)
        results[result] += 1
        total_moves += moves
        if results["win"] == 3 or results["loss"] == 3:
            break
    return results["win"] * 10 + results["draw"] * 4 + total_moves / 100
