"""A function of tensors that turns into a CUDA graph once it is used often: one launch for hundreds."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..core.arrays import holding
from . import cuda

log = logging.getLogger(__name__)
RECORDED_AT = 3
"""The call that is recorded. A folder of photographs has many shapes that come only once."""
KEPT = 16
"""How many shapes' recordings are worth their memory."""


class Replayed:
    """For inputs of one shape, and one thread at a time."""

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self._function, self._calls = function, 0
        self._constants: dict[Any, Tensor] = {}
        self.recorded = False

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if self.recorded:
            return self._replayed(inputs)
        self._calls += 1
        with holding(self._constants):
            outputs = self._function(*inputs)
            if self._calls == RECORDED_AT and cuda.can_record(inputs[0].device):
                self._record(inputs, outputs)
        return outputs

    def _record(self, inputs: Sequence[Tensor], expected: Sequence[Tensor]) -> None:
        """Recorded on zeros, so that a graph which ignores its inputs cannot pass for a good one."""
        self._inputs = blank = [torch.zeros_like(tensor) for tensor in inputs]
        try:
            self._replay, self._outputs = cuda.record(lambda: self._function(*blank), blank[0].device)
        except RuntimeError as error:
            return log.warning("Running without a CUDA graph, which is slower: %s", str(error).split("\n")[0])
        pairs = zip(self._replayed(inputs), expected, strict=True)
        self.recorded = all(torch.allclose(ours, theirs, 1e-2, 1e-3) for ours, theirs in pairs)
        if not self.recorded:
            log.warning("Running without a CUDA graph, which is slower: its replay gave another result")
        return None

    def _replayed(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        for place, tensor in zip(self._inputs, inputs, strict=True):
            place.copy_(tensor)
        self._replay()
        return [output.clone() for output in self._outputs]
