"""What every runtime provides."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from ..backbones import Network
from ..core.arrays import Array, on_host
from ..frames.stream import batches

Outputs = Sequence[np.ndarray]


class Runtime(Protocol):
    name: str
    """As the option `runtime` has it."""
    description: str
    """For people: the library, the device and the precision."""
    precision: str
    """The coarsest numbers that it computes in: int8, bf16, fp16 or fp32."""
    device: str
    key: str
    """Everything that the result may depend on: versions, precision and the processor's model."""
    batch_size: int
    """How many frames are worth running at once."""
    reason: str
    """For people: why it was chosen, unless it was asked for."""
    resident: bool
    """Whether the resizing and the head are to run on its device too."""

    def __call__(self, pixels: np.ndarray, *guide: np.ndarray) -> Sequence[np.ndarray]:
        """The graph's outputs, floats in fp32, for (B, H, W, 3) prepared frames and a network's guide."""


def infer(network: Network, runtime: Any, pictures: Sequence[Array]) -> list[Outputs]:
    """Each picture's outputs, on the host. Those that the network takes at one size share batches."""
    if runtime.resident:
        return runtime.infer(network, pictures)
    prepared = (network.prepare(on_host(picture)) for picture in pictures)
    stacks = (
        np.stack(batch)
        for _, run in groupby(prepared, np.shape)
        for batch in batches(run, runtime.batch_size)
    )
    return [each for pixels in stacks for each in zip(*runtime(pixels, *network.guide), strict=True)]
