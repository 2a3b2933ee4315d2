"""A network's image graph as ONNX, for one size of prepared frame. The batch and the guide may vary."""

import math
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic
from ..backbones import Network
from .torch import in_fp32

OPSET = 17
"""The first with LayerNormalization."""


class _Exported(torch.nn.Module):
    """Every type is spelt out, since a strongly typed TensorRT network takes them as they stand."""

    def __init__(self, graph: torch.nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype = graph.to(dtype), dtype
        for parent in list(graph.modules()):
            for name, child in parent.named_children():
                if isinstance(child, torch.nn.LayerNorm | torch.nn.GroupNorm):
                    setattr(parent, name, _InFp32(child))
                elif isinstance(child, torch.nn.AdaptiveMaxPool2d):
                    setattr(parent, name, _AdaptiveMax(child.output_size))

    def forward(self, pixels: Tensor, *guide: Tensor) -> tuple[Tensor, ...]:
        return in_fp32(self.network, pixels.to(self.dtype), *guide)  # TensorRT can only cast a uint8 input


class _InFp32(torch.nn.Module):
    """A transformer's sums of squares overflow fp16."""

    def __init__(self, norm: torch.nn.Module) -> None:
        super().__init__()
        self.norm = norm.float()

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x.float()).to(x.dtype)


class _AdaptiveMax(torch.nn.Module):
    """ONNX pools only in windows of one size."""

    def __init__(self, size: Any) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        for axis, count in zip((2, 3), self.size, strict=True):
            length = int(x.shape[axis])
            ends = [(length * i // count, math.ceil(length * (i + 1) / count)) for i in range(count)]
            x = torch.cat([x.narrow(axis, a, b - a).amax(axis, keepdim=True) for a, b in ends], axis)
        return x


def export(network: Network, shape: tuple[int, ...], dtype: torch.dtype, path: Path) -> None:
    """`shape` is a prepared frame's. The inputs are `pixels`, then `guide0` and so on."""
    guides = [f"guide{index}" for index in range(len(network.guide))]
    example = (torch.zeros(1, *shape, dtype=torch.uint8), *map(torch.tensor, network.guide))
    axes = {name: {0: "batch"} for name in ("pixels", *network.outputs)} | {
        name: {0: "text"} for name in guides
    }
    with torch.inference_mode(False), warnings.catch_warnings(), atomic(path) as partial:
        warnings.simplefilter("ignore")  # the tracer's doubts are settled by the self-check
        try:
            torch.onnx.export(
                _Exported(network.graph(), dtype).eval(),
                example,
                str(partial),
                input_names=["pixels", *guides],
                output_names=list(network.outputs),
                dynamic_axes=axes,
                opset_version=OPSET,
                dynamo=False,  # the graphs are written for the tracer
            )
        except torch.onnx.OnnxExporterError as error:
            raise OvowError(f"{network.weights} cannot be written as ONNX: {error}") from error
