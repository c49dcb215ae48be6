"""The five-point Laplacian of a grid's interior."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, grid):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        return around - 4 * grid[1:-1, 1:-1]


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(512, 512)]
