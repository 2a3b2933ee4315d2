"""PyTorch, on the CPU or on CUDA."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from ..backbones import Network
from ..core.arrays import Array, on_host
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
        self._guide = lru_cache(1)(lambda network: [torch.tensor(a).to(self.device) for a in network.guide])

    @abstractmethod
    def forward(self, pixels: Tensor, *guide: Tensor) -> Sequence[Tensor]:
        """What a call gives, with inputs and outputs on the device."""

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, *guide: np.ndarray) -> Sequence[np.ndarray]:
        outputs = self.forward(*(torch.from_numpy(array).to(self.device) for array in (pixels, *guide)))
        return [output.cpu().numpy() for output in outputs]

    def infer(self, network: Network, pictures: Sequence[Array]) -> list[Sequence[np.ndarray]]:
        """Each picture's outputs on the host, with the resizing done on the device."""
        with self.working(pictures):
            return [
                each
                for outputs in self.run(network, pictures)
                for each in zip(*map(on_host, outputs), strict=True)
            ]

    def run(self, network: Network, pictures: Sequence[Array]) -> Iterator[Sequence[Tensor]]:
        """The outputs of each batch, on the device."""
        runs = (list(run) for _, run in groupby(pictures, lambda picture: picture.shape))
        prepared = (network.prepare_batch(cuda.upload(run, self.device)) for run in runs)
        for _, alike in groupby(prepared, lambda pixels: pixels.shape[1:]):
            first, *rest = alike
            for pixels in (torch.cat([first, *rest]) if rest else first).split(self.batch_size):
                yield self.forward(pixels, *self._guide(network))

    @contextmanager
    def working(self, frames: Sequence[Array]) -> Iterator[None]:
        what = f"on a batch of {len(frames)} at {frames[0].shape[1]}x{frames[0].shape[0]}"
        remedy = "lower batch_size" if frames[1:] else "lower the frame size, or choose a smaller backbone"
        with cuda.busy, cuda.working_on(self.device, what, remedy), torch.inference_mode():
            yield


class TorchRuntime(TensorRuntime):
    name = "torch"

    def __init__(self, network: Network, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        super().__init__("PyTorch", torch.__version__, device, dtype)
        with cuda.working_on(device, "for the weights", "end other work on it, or choose a smaller backbone"):
            self.graph = graph = network.graph().to(device, dtype)
        self.program = lru_cache(KEPT)(lambda *_shapes: Replayed(partial(in_fp32, graph)))

    def forward(self, *inputs: Tensor) -> Sequence[Tensor]:
        return self.program(*(tensor.shape for tensor in inputs))(*inputs)


def in_fp32(graph: torch.nn.Module, *inputs: Tensor) -> tuple[Tensor, ...]:
    return tuple(output.float() if output.is_floating_point() else output for output in graph(*inputs))


def variants(network: Network, device: str) -> Iterator[TorchRuntime]:
    cuda.require(device)
    for dtype in [torch.float32] if device == "cpu" else PRECISIONS:
        yield TorchRuntime(network, device, dtype)
