"""A residual sum, RMS normalisation and a SiLU gate: many small passes over the same memory."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x, residual, gate):
        total = x + residual
        normed = total * torch.rsqrt(total.pow(2).mean(-1, keepdim=True) + 1e-6)
        return normed * self.weight * (gate * torch.sigmoid(gate))


ROWS, WIDTH = 16384, 4096


def get_init_inputs():
    return [WIDTH]


def get_inputs():
    return [torch.rand(ROWS, WIDTH) for _ in range(3)]
