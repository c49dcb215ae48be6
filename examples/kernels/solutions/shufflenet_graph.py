"""Replays the whole network as one CUDA graph, which saves a hundred launches. GPU only."""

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


class Network(nn.Module):
    def __init__(self, channels, groups, units, classes):
        super().__init__()
        self.stem = conv_norm(3, channels, 3, 1, stride=2)
        self.units = nn.Sequential(*(Unit(channels, groups) for _ in range(units)))
        self.head = nn.Linear(channels, classes)

    def forward(self, images):
        features = self.units(torch.relu(self.stem(images)))
        return self.head(features.amax((2, 3)))


class ModelNew(Network):
    graph = None

    def forward(self, images):
        if self.graph is None:
            self.images = images.clone()
            super().forward(self.images)  # cuDNN sets itself up outside the capture
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.output = super().forward(self.images)
        self.images.copy_(images)  # the graph knows only the addresses that it captured
        self.graph.replay()
        return self.output.clone()
