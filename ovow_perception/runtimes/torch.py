"""PyTorch, on the CPU or on CUDA."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from ..backbones import Backbone
from . import cuda
from .replay import KEPT, Replayed

PRECISIONS = {torch.float16: "fp16", torch.float32: "fp32"}
GPU_REVISION = 1
"""Raised whenever `prepare_batch` or the ONNX export changes its result, which retires the GPU's caches."""


class TensorRuntime(ABC):
    """A runtime that works on torch's tensors."""

    name: str
    reason = ""

    def __init__(self, library: str, version: str, device: str, dtype: torch.dtype) -> None:
        self.device, self.dtype, self.resident = device, dtype, device != "cpu"
        self.precision = PRECISIONS[dtype]
        self.description = f"{library} on {cuda.processor(device)}, {str(dtype).removeprefix('torch.')}"
        self.key = f"{self.description} {version}" + f" {GPU_REVISION}" * self.resident
        self.batch_size = 8 if self.resident else 1

    @abstractmethod
    def forward(self, pixels: Tensor, *guide: Tensor) -> Sequence[Tensor]:
        """What a call gives, with inputs and outputs on the device."""

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, *guide: np.ndarray) -> Sequence[np.ndarray]:
        outputs = self.forward(*(torch.from_numpy(array).to(self.device) for array in (pixels, *guide)))
        return [output.cpu().numpy() for output in outputs]


class TorchRuntime(TensorRuntime):
    name = "torch"

    def __init__(self, backbone: Backbone, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        super().__init__("PyTorch", torch.__version__, device, dtype)
        with cuda.working_on(device, "for the weights", "end other work on it, or choose a smaller backbone"):
            self.graph = graph = backbone.graph().to(device, dtype)
        self.program = lru_cache(KEPT)(lambda *_shapes: Replayed(partial(in_fp32, graph)))

    def forward(self, *inputs: Tensor) -> Sequence[Tensor]:
        return self.program(*(tensor.shape for tensor in inputs))(*inputs)


def in_fp32(graph: torch.nn.Module, *inputs: Tensor) -> tuple[Tensor, ...]:
    return tuple(output.float() if output.is_floating_point() else output for output in graph(*inputs))


def variants(backbone: Backbone, device: str) -> Iterator[TorchRuntime]:
    cuda.require(device)
    for dtype in [torch.float32] if device == "cpu" else PRECISIONS:
        yield TorchRuntime(backbone, device, dtype)
