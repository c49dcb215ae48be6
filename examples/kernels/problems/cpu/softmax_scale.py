"""Attention weights: scale, add a bias and take each row's softmax."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x, bias):
        return torch.softmax(x * 0.125 + bias, dim=-1)


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(512, 256) * 8, torch.randn(256)]
