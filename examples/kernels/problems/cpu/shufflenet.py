"""A ShuffleNet-style classifier: grouped convolutions with a channel shuffle between them.

It pools by maximum, since a mean over random pixels hardly depends on them.
"""

import torch
from torch import nn


def conv_norm(inputs, outputs, size, groups, stride=1):
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Unit(nn.Module):
    def __init__(self, channels, groups):
        super().__init__()
        narrow, self.groups = channels // 4, groups
        self.squeeze = conv_norm(channels, narrow, 1, groups)
        self.depthwise = conv_norm(narrow, narrow, 3, narrow)
        self.expand = conv_norm(narrow, channels, 1, groups)

    def forward(self, x):
        y = torch.relu(self.squeeze(x))
        y = y.unflatten(1, (self.groups, -1)).transpose(1, 2).flatten(1, 2)
        return torch.relu(x + self.expand(self.depthwise(y)))


class Model(nn.Module):
    def __init__(self, channels, groups, units, classes):
        super().__init__()
        self.stem = conv_norm(3, channels, 3, 1, stride=2)
        self.units = nn.Sequential(*(Unit(channels, groups) for _ in range(units)))
        self.head = nn.Linear(channels, classes)

    def forward(self, images):
        features = self.units(torch.relu(self.stem(images)))
        return self.head(features.amax((2, 3)))


BATCH, SIDE, CHANNELS, GROUPS, UNITS, CLASSES = 2, 32, 48, 3, 3, 10


def get_init_inputs():
    return [CHANNELS, GROUPS, UNITS, CLASSES]


def get_inputs():
    return [torch.rand(BATCH, 3, SIDE, SIDE)]
