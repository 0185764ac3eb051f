"""A detector with the structure of YOLOv8, at two scales."""

from functools import partial

import torch
from onnx_modules import Residual, conv
from torch import nn

BINS = 8
CLASSES = 5
STRIDES = (4, 8)

silu_conv = partial(conv, activation=nn.SiLU)


class Chain(nn.Module):
    """Splits in `parts`, runs the steps in turn on the last, and joins every result: C2f, SPPF."""

    def __init__(self, inputs, outputs, parts, steps):
        super().__init__()
        self.parts, self.steps = parts, nn.ModuleList(steps)
        self.first = silu_conv(inputs, parts * outputs // 2)
        self.last = silu_conv((parts + len(steps)) * outputs // 2, outputs)

    def forward(self, x):
        x = self.first(x)
        results = list(x.chunk(self.parts, 1)) if self.parts > 1 else [x]
        for step in self.steps:
            results.append(step(results[-1]))
        return self.last(torch.cat(results, 1))


def c2f(inputs, outputs, block):
    half = outputs // 2
    return Chain(inputs, outputs, 2, [block(silu_conv(half, half, 3), silu_conv(half, half, 3))])


def anchors(features, stride):
    """The centre of each cell and its stride: [3, cells]."""
    rows, columns = (torch.arange(n, dtype=torch.float32) + 0.5 for n in features.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return torch.stack([x, y, torch.full_like(x, stride)]).flatten(1)


class Detector(nn.Module):
    """Gives [batch, 4 + CLASSES, cells]: each cell's box in pixels, then its scores."""

    def __init__(self):
        super().__init__()
        stem = conv(3, 8, 3, 2, activation=nn.Mish)
        self.fine = nn.Sequential(stem, silu_conv(8, 16, 3, 2), c2f(16, 16, Residual))
        pyramid = Chain(32, 32, 1, [nn.MaxPool2d(5, 1, 2)] * 3)
        self.coarse = nn.Sequential(silu_conv(16, 32, 3, 2), pyramid)
        self.up = nn.Upsample(scale_factor=2)
        self.neck = c2f(48, 16, nn.Sequential)
        self.heads = nn.ModuleList(nn.Conv2d(n, 4 * BINS + CLASSES, 1) for n in (16, 32))
        self.register_buffer("bins", torch.arange(float(BINS)).view(1, BINS, 1, 1))

    def boxes(self, logits, cells):
        """Each side's distance from the centre is the mean of a distribution over bins."""
        batch, _, count = logits.shape
        shares = logits.view(batch, 4, BINS, count).transpose(1, 2).softmax(1)
        before, after = nn.functional.conv2d(shares, self.bins).view(batch, 4, count).chunk(2, 1)
        low, high = cells[:2] - before, cells[:2] + after
        return torch.cat([(low + high) / 2, high - low], 1) * cells[2:]

    def forward(self, x):
        fine = self.fine(x)
        coarse = self.coarse(fine)
        levels = self.neck(torch.cat([self.up(coarse), fine], 1)), coarse
        outputs = [head(level).flatten(2) for head, level in zip(self.heads, levels, strict=True)]
        logits, scores = torch.cat(outputs, 2).split([4 * BINS, CLASSES], 1)
        cells = torch.cat(list(map(anchors, levels, STRIDES)), 1)
        return torch.cat([self.boxes(logits, cells), scores.sigmoid()], 1)
