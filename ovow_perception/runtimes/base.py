"""What every runtime provides."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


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
        """The graph's outputs, floats in fp32, for (B, H, W, 3) prepared frames and a backbone's guide."""
