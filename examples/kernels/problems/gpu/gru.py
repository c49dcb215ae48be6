"""Stacked GRU layers. The output holds every step, so that none can be skipped."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features, hidden, layers):
        super().__init__()
        self.gru = nn.GRU(features, hidden, layers)

    def forward(self, sequence, state):
        return self.gru(sequence, state)[0]


STEPS, BATCH, FEATURES, HIDDEN, LAYERS = 384, 16, 96, 128, 4


def get_init_inputs():
    return [FEATURES, HIDDEN, LAYERS]


def get_inputs():
    return [torch.rand(STEPS, BATCH, FEATURES), torch.rand(LAYERS, BATCH, HIDDEN)]
