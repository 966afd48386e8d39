"""Evolution inside a game that owns its clock: ask at the start of a round, tell at its end."""

import numpy as np

from organisms import act, createNet, genetic, getWeights, putWeights

BIRDS, ROUND = 64, 300  # frames


class Game:
    """Birds flap to stay inside a gap that drifts up and down. One that leaves it is out."""

    def __init__(self):
        self.brain, self.strategy = createNet(2, 4, 1, 1), genetic(BIRDS)
        self.search = self.strategy.init(getWeights(self.brain))
        self.rng, self.frame = np.random.default_rng(0), 0
        self.begin_round()

    def begin_round(self):
        self.genomes, self.search = self.strategy.ask(self.search)
        self.birds = putWeights(self.brain, self.genomes)
        self.height, self.speed, self.lasted = np.zeros((3, BIRDS))
        self.alive, self.gap = np.ones(BIRDS, bool), 0.0

    def update(self):
        """The game's engine calls this once a frame."""
        self.gap += self.rng.normal(0, 0.03)
        wish, _ = act(self.birds, np.column_stack([self.gap - self.height, 10 * self.speed]))
        self.speed += np.where(wish[:, 0] > 0, 0.01, -0.01)
        self.height += self.speed
        self.alive &= np.abs(self.height - self.gap) < 0.4
        self.lasted += self.alive
        self.frame += 1
        if self.frame % ROUND == 0:
            print(f"round {self.frame // ROUND}: {self.alive.sum()} of {BIRDS} birds made it")
            self.search = self.strategy.tell(self.search, self.genomes, self.lasted)
            self.begin_round()


game = Game()
for _ in range(8 * ROUND):
    game.update()
