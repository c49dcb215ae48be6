"""An exponential moving average over time, step by step."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        state, states = torch.zeros_like(x[0]), []
        for step in x:
            state = 0.9 * state + 0.1 * step
            states.append(state)
        return torch.stack(states)


def get_init_inputs():
    return []


def get_inputs():
    return [torch.randn(256, 128)]
