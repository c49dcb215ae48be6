"""A bias and the tanh form of GELU, written out."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(width))

    def forward(self, x):
        x = x + self.bias
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))


WIDTH = 512


def get_init_inputs():
    return [WIDTH]


def get_inputs():
    return [torch.randn(512, WIDTH)]
