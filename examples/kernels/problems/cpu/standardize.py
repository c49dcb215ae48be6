"""Each column less its mean, over its standard deviation."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        centred = x - x.mean(0)
        return centred / (centred.pow(2).mean(0) + 1e-5).sqrt()


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(1024, 256)]
