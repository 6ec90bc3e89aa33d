"""The real command, with each process printing its step and the sums of its batch and of its weights."""

import os

from mots_cli.cli.main import main
from mots_cli.training.trainer import Trainer

real_step = Trainer.step


def step(self, batch, number, progress):
    losses = real_step(self, batch, number, progress)
    weights = sum(parameter.double().sum().item() for parameter in self.average.parameters())
    os.write(1, f"{number} {batch.images.sum()} {weights}\n".encode())
    return losses


Trainer.step = step
main()
