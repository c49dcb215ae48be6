"""A multilayer perceptron with ReLU between its layers."""

from itertools import pairwise

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, widths):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))

    def forward(self, x):
        for layer in self.layers[:-1]:
            x = torch.relu(layer(x))
        return self.layers[-1](x)


BATCH, WIDTHS = 1024, [4096, 8192, 4096, 1024]


def get_init_inputs():
    return [WIDTHS]


def get_inputs():
    return [torch.rand(BATCH, WIDTHS[0])]
