"""The squared distance from each point to the nearest centre."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, points, centres):
        return (points[:, None] - centres).pow(2).sum(-1).amin(1)


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(512, 16), torch.randn(48, 16)]
