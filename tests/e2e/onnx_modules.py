"""Convolutional networks of a few blocks, each with the operators that mark its family."""

import torch
from torch import nn


def conv(inputs, outputs, kernel=1, stride=1, groups=1, activation=nn.ReLU):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        activation(),
    )


def classifier(*layers, width):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10))


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class SqueezeExcite(nn.Sequential):
    def __init__(self, width, activation, gate):
        narrow = width // 4
        super().__init__(
            nn.Conv2d(width, narrow, 1), activation(), nn.Conv2d(narrow, width, 1), gate()
        )

    def forward(self, x):
        return x * super().forward(x.mean((2, 3), keepdim=True))


class SplitConv(nn.ModuleList):
    """Shares the channels out among its convolutions."""

    def forward(self, x):
        parts = x.split([layer[0].in_channels for layer in self], 1)
        return torch.cat([layer(part) for layer, part in zip(self, parts, strict=True)], 1)


def inverted(inputs, wide, outputs, kernel, stride, activation, squeeze=None):
    block = Residual if inputs == outputs and stride == 1 else nn.Sequential
    return block(
        conv(inputs, wide, activation=activation),
        conv(wide, wide, kernel, stride, wide, activation),
        SqueezeExcite(wide, *squeeze) if squeeze else nn.Identity(),
        conv(wide, outputs, activation=nn.Identity),
    )


def mobilenet_v2():
    stem = conv(3, 16, 3, 2, activation=nn.ReLU6)
    # So that the upper limit matters.
    stem[1].bias.data[0] = 6
    return classifier(
        stem,
        inverted(16, 48, 24, 3, 2, nn.ReLU6),
        inverted(24, 72, 24, 3, 1, nn.ReLU6),
        conv(24, 64, activation=nn.ReLU6),
        width=64,
    )


def mobilenet_v3():
    squeeze = (nn.ReLU, nn.Hardsigmoid)
    return classifier(
        conv(3, 16, 3, 2, activation=nn.Hardswish),
        inverted(16, 40, 24, 3, 2, nn.ReLU),
        inverted(24, 72, 24, 5, 1, nn.Hardswish, squeeze),
        inverted(24, 88, 40, 5, 2, nn.Hardswish, squeeze),
        nn.AdaptiveAvgPool2d(1),
        nn.Conv2d(40, 64, 1),
        nn.Hardswish(),
        width=64,
    )


def efficientnet():
    squeeze = (nn.SiLU, nn.Sigmoid)
    return classifier(
        # The uneven padding of weights that come from TensorFlow.
        nn.ZeroPad2d((0, 1, 0, 1)),
        nn.Conv2d(3, 16, 3, 2),
        nn.SiLU(),
        inverted(16, 48, 24, 5, 2, nn.SiLU, squeeze),
        inverted(24, 72, 24, 3, 1, nn.SiLU, squeeze),
        conv(24, 64, activation=nn.SiLU),
        width=64,
    )


def mixnet():
    depthwise = [conv(n, n, k, 1, n, nn.Identity) for n, k in ((20, 3), (18, 5), (18, 7), (16, 9))]
    return classifier(
        conv(3, 24, 3, 2),
        Residual(
            SplitConv([conv(12, 36, activation=nn.Identity) for _ in range(2)]),
            nn.SiLU(),
            SplitConv(depthwise),
            # After a concatenation, so that the exporter cannot fold it.
            nn.BatchNorm2d(72),
            nn.SiLU(),
            SqueezeExcite(72, nn.SiLU, nn.Sigmoid),
            SplitConv([conv(36, 12, activation=nn.Identity) for _ in range(2)]),
        ),
        width=24,
    )


class Res2Block(nn.Module):
    """Each of four parts also takes the result of the one before, unless the block strides."""

    def __init__(self, inputs, part, outputs, stride):
        super().__init__()
        self.part, self.strides = part, stride > 1
        self.expand = conv(inputs, 4 * part)
        self.convs = nn.ModuleList(conv(part, part, 3, stride) for _ in range(3))
        self.last = nn.AvgPool2d(3, stride, 1) if self.strides else nn.Identity()
        self.project = conv(4 * part, outputs, activation=nn.Identity)
        self.shortcut = (
            conv(inputs, outputs, 1, stride, 1, nn.Identity) if self.strides else nn.Identity()
        )

    def forward(self, x):
        *parts, last = self.expand(x).split(self.part, 1)
        results = []
        for layer, part in zip(self.convs, parts, strict=True):
            results.append(layer(part + results[-1] if results and not self.strides else part))
        return (self.project(torch.cat([*results, self.last(last)], 1)) + self.shortcut(x)).relu()


def res2net():
    blocks = Res2Block(16, 13, 48, 2), Res2Block(48, 13, 48, 1)
    return classifier(conv(3, 16, 7, 2), nn.MaxPool2d(3, 2, 1), *blocks, width=48)


class ShuffleBlock(nn.Module):
    def __init__(self, inputs, half, stride):
        super().__init__()
        self.strides = stride > 1
        self.left = nn.Identity()
        if self.strides:
            self.left = nn.Sequential(
                conv(inputs, inputs, 3, stride, inputs, nn.Identity), conv(inputs, half)
            )
        self.right = nn.Sequential(
            conv(inputs if self.strides else half, half),
            conv(half, half, 3, stride, half, nn.Identity),
            conv(half, half),
        )

    def forward(self, x):
        left, right = (x, x) if self.strides else x.chunk(2, 1)
        x = torch.cat([self.left(left), self.right(right)], 1)
        batch, channels, height, width = x.shape
        x = x.view(batch, 2, channels // 2, height, width).transpose(1, 2)
        return x.reshape(batch, channels, height, width)


def shufflenet_v2():
    blocks = ShuffleBlock(24, 29, 2), ShuffleBlock(58, 29, 1), ShuffleBlock(58, 29, 1)
    return classifier(conv(3, 24, 3, 2), nn.MaxPool2d(3, 2, 1), *blocks, width=58)
