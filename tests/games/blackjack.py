"""Sixty hands of blackjack from a two-deck shoe, with a hi-lo count to go on."""

from collections import namedtuple
from enum import IntEnum
from itertools import product

SPEC = dict(inputs=5, outputs=4)  # noqa: C408

Card = namedtuple("Card", ["rank", "suit"])

RANKS = ["A", *(str(n) for n in range(2, 11)), "J", "Q", "K"]
SUITS = ["clubs", "diamonds", "hearts", "spades"]
HANDS = 60


class Move(IntEnum):
    STAND = 0
    HIT = 1
    DOUBLE = 2
    SURRENDER = 3


def card_value(card):
    if card.rank == "A":
        return 11
    if card.rank in ("J", "Q", "K"):
        return 10
    return int(card.rank)


def hand_value(hand):
    """Returns the best total, and whether an ace still counts as eleven."""
    total = sum(map(card_value, hand))
    aces = [card.rank for card in hand].count("A")
    while total > 21 and aces:
        total -= 10
        aces -= 1
    return total, aces > 0


class Shoe:
    def __init__(self, rng, decks=2):
        self.rng = rng
        self.decks = decks
        self.shuffle()

    def __len__(self):
        return len(self.cards)

    def shuffle(self):
        self.cards = [Card(rank, suit) for rank, suit in product(RANKS, SUITS)] * self.decks
        self.rng.shuffle(self.cards)
        self.count = 0

    def deal(self):
        card = self.cards.pop()
        if card_value(card) <= 6:
            self.count += 1
        elif card_value(card) >= 10:
            self.count -= 1
        return card


def play_hand(act, shoe):
    player = [shoe.deal(), shoe.deal()]
    dealer = [shoe.deal()]  # European rules: no hole card
    bet = 1

    if hand_value(player)[0] == 21:
        dealer.append(shoe.deal())
        return 0 if hand_value(dealer)[0] == 21 else 1.5

    while True:
        total, soft = hand_value(player)
        if total > 21:
            return -bet
        if total == 21 or bet == 2:
            break
        first = len(player) == 2
        true_count = shoe.count / (len(shoe) / 52)
        sensors = (total / 21, float(soft), card_value(dealer[0]) / 11, int(first), true_count / 10)
        match Move(act(sensors, (True, True, first, first))):
            case Move.STAND:
                break
            case Move.HIT:
                player.append(shoe.deal())
            case Move.DOUBLE:
                bet *= 2
                player.append(shoe.deal())
            case Move.SURRENDER:
                return -0.5

    while (house := hand_value(dealer)[0]) < 17:
        dealer.append(shoe.deal())
    if house == 21 and len(dealer) == 2:
        return -bet
    if house > 21 or total > house:
        return bet
    return 0 if total == house else -bet


def play(act, rng):
    shoe = Shoe(rng)
    winnings = 0
    for _ in range(HANDS):
        if len(shoe) < 30:
            shoe.shuffle()
        winnings += play_hand(act, shoe)
    return winnings
