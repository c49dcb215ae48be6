"""Rotary position embedding, on the two halves of each head."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, cos, sin):
        first, second = x.chunk(2, dim=-1)
        return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(16, 256, 64), torch.randn(256, 32), torch.randn(256, 32)]
