"""The cosine between matching rows of two matrices."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a, b):
        return (a * b).sum(-1) / (a.norm(dim=-1) * b.norm(dim=-1) + 1e-8)


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(2048, 128), torch.randn(2048, 128)]
