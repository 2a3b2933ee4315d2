"""From frames to scored boxes on the runtime's device. A few kilobytes of each frame come back."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor

from ..arrays import Array, on_host
from ..backbones import Backbone
from ..detections import Detections
from ..errors import OvowError
from ..openworld import head
from ..openworld.class_set import ClassSet
from ..openworld.scoring import Scores
from . import cuda
from .replay import KEPT, Replayed
from .torch import TensorRuntime

MIN_AGREEING = 0.9
"""Of the candidates. Rounding may move a few across the shortlist's end or an IoU threshold."""
_busy = threading.Lock()
"""A process can record only one CUDA graph at a time, and a graph has one set of buffers."""


def read(
    backbone: Backbone, classes: ClassSet, width: int, height: int, *outputs: Array
) -> tuple[Array, ...]:
    """One frame's boxes, their `Scores`, and MSCAL's doubts if the method asks for them."""
    candidates = backbone.candidates(outputs, width, height)
    scores = head.score(candidates, classes)
    doubts = scores.ood if classes.method == "best" else head.doubt(candidates, classes, scores.nearest)
    return candidates.xyxy, *scores, doubts


def read_batch(backbone: Backbone, classes: ClassSet, width: int, height: int, *outputs: Tensor) -> Any:
    """Whether all outputs are finite, and `read` of every frame."""
    finite = torch.stack([output.isfinite().all() for output in outputs]).all()
    return finite, *torch.vmap(partial(read, backbone, classes, width, height))(*outputs)


class DevicePath:
    """`frames` is one batch of one size."""

    def __init__(self, runtime: TensorRuntime) -> None:
        self.runtime = runtime
        self.program = lru_cache(KEPT)(lambda _count, *case: Replayed(partial(read_batch, *case)))
        self._guide = lru_cache(1)(
            lambda backbone: [torch.tensor(a).to(runtime.device) for a in backbone.guide]
        )
        self._checked: WeakSet[ClassSet] = WeakSet()

    def outputs(self, backbone: Backbone, frames: Sequence[Array]) -> Sequence[np.ndarray]:
        """The network's, on the host."""
        with self._working(frames):
            return [on_host(output) for output in self._network(backbone, frames)]

    def begin(
        self, backbone: Backbone, classes: ClassSet, frames: Sequence[Array]
    ) -> list[Callable[[float], Detections]]:
        height, width = frames[0].shape[:2]
        case = backbone, classes, width, height
        with self._working(frames):
            outputs = self._network(backbone, frames)
            finite, *columns = map(on_host, self.program(len(frames), *case)(*outputs))
            if not finite:  # would read as an empty road
                raise OvowError(f"{self.runtime.description} gave NaN or infinity for a frame")
            readings = list(zip(*columns, strict=True))
            if classes not in self._checked:
                if not _agree(readings[-1], read(*case, *(on_host(output[-1]) for output in outputs))):
                    raise OvowError(f"the head on {self.runtime.device} disagrees with that on the CPU")
                self._checked.add(classes)
        return [partial(_select, classes, *reading) for reading in readings]

    def decoder(self) -> Callable[[bytes], Array]:
        try:
            from .jpeg import JpegDecoder
        except ImportError as error:
            raise OvowError(f"decoding JPEG on the GPU needs torchvision: {error}") from error
        jpeg = JpegDecoder(self.runtime.device)

        def decode(data: bytes) -> Array:
            with _busy:
                return jpeg(data)

        return decode

    def _network(self, backbone: Backbone, frames: Sequence[Array]) -> Sequence[Tensor]:
        pixels = backbone.prepare_batch(cuda.upload(frames, self.runtime.device))
        return self.runtime.forward(pixels, *self._guide(backbone))

    @contextmanager
    def _working(self, frames: Sequence[Array]) -> Iterator[None]:
        what = f"on a batch of {len(frames)} at {frames[0].shape[1]}x{frames[0].shape[0]}"
        remedy = (
            "lower batch_size" if len(frames) > 1 else "lower the frame size, or choose a smaller backbone"
        )
        with _busy, cuda.working_on(self.runtime.device, what, remedy), torch.inference_mode():
            yield


def _select(classes: ClassSet, *reading: Any) -> Detections:
    xyxy, *scores, doubts, min_score = reading
    return head.select(xyxy, Scores(*scores), lambda rows, _: doubts[rows], classes, min_score)[0]


def _agree(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> bool:
    _, mine, other = np.intersect1d(ours[1], theirs[1], return_indices=True)
    columns = zip(ours[2:], theirs[2:], strict=True)
    close = np.all([np.isclose(a[mine], b[other], 0.02, 1e-6) for a, b in columns], 0)
    return close.sum() >= MIN_AGREEING * len(theirs[1]) and np.allclose(ours[0], theirs[0], atol=0.5)
