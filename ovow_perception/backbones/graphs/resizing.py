"""OpenCV's and Pillow's resizing in torch, on (B, 3, H, W) planes of floats."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def planes(frames: Tensor) -> Tensor:
    return frames.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)


def pixels(x: Tensor) -> Tensor:
    """(B, H, W, 3) bytes again."""
    return (x + 0.5).clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def resized(x: Tensor, size: Sequence[int], mode: str, antialias: bool = False) -> Tensor:
    """`size` is the width and the height."""
    return functional.interpolate(x, (size[1], size[0]), mode=mode, antialias=antialias)


def scaled(x: Tensor, gain: float) -> Tensor:
    return functional.interpolate(x, scale_factor=gain + 1e-9, mode="bilinear")  # it rounds the size down


def halved(x: Tensor, steps: Sequence[int]) -> Tensor:
    """As in OpenCV, half of an odd length is rounded to even, and each mean to a whole level."""
    mean = functional.avg_pool2d(x, tuple(steps), ceil_mode=True)
    return (mean[..., : round(x.shape[2] / steps[0]), : round(x.shape[3] / steps[1])] + 0.5).floor()


def padded(x: Tensor, left_right_top_bottom: Sequence[int], value: int = 0) -> Tensor:
    return functional.pad(x, left_right_top_bottom, value=value)


def blurred(x: Tensor, sigma: float) -> Tensor:
    reach = math.ceil(3 * sigma)
    kernel = (torch.arange(-reach, reach + 1, device=x.device) / sigma).square().mul(-0.5).softmax(0)
    x = functional.pad(x, [reach] * 4, "reflect")
    for shape in (1, -1), (-1, 1):
        x = functional.conv2d(x, kernel.view(shape).repeat(3, 1, 1, 1), groups=3)
    return x
