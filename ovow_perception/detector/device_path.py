"""From frames to scored boxes on the runtime's device. A few kilobytes of each frame come back."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor

from ovow_bags.errors import OvowError
from ..backbones import Backbone
from ..core.arrays import Array, on_host
from ..core.detections import Detections, MinScore
from ..openworld import head
from ..openworld.classes.class_set import ClassSet
from ..runtimes.replay import KEPT, Replayed

MIN_AGREEING = 0.9
"""Of the candidates. Rounding may move a few across the shortlist's end or an IoU threshold."""


def score_batch(backbone: Backbone, classes: ClassSet, width: int, height: int, *outputs: Tensor) -> Any:
    """Whether all outputs are finite, and every frame's `head.score`."""
    finite = torch.stack([output.isfinite().all() for output in outputs]).all()
    scored = torch.vmap(lambda *each: tuple(head.score(backbone.candidates(each, width, height), classes)))
    return finite, *scored(*outputs)


class DevicePath:
    def __init__(self, runtime: Any) -> None:
        self.runtime = runtime
        self.program = lru_cache(KEPT)(lambda _count, *case: Replayed(partial(score_batch, *case)))
        self._checked: WeakSet[ClassSet] = WeakSet()

    def detect(
        self, backbone: Backbone, classes: ClassSet, frames: Sequence[Array], min_score: MinScore
    ) -> list[Detections]:
        """`frames` is one batch of one size."""
        size = frames[0].shape[1], frames[0].shape[0]
        with self.runtime.working(frames):
            [outputs] = self.runtime.run(backbone, frames)
            finite, *columns = map(on_host, self.program(len(frames), backbone, classes, *size)(*outputs))
            if not finite:  # would read as an empty road
                raise OvowError(f"{self.runtime.description} gave NaN or infinity for a frame")
            scored = [head.Scores(*each) for each in zip(*columns, strict=True)]
            if classes not in self._checked:
                last = backbone.candidates([on_host(output[-1]) for output in outputs], *size)
                if not _agree(scored[-1], head.score(last, classes)):
                    raise OvowError(f"the head on {self.runtime.device} disagrees with that on the CPU")
                self._checked.add(classes)
        return [head.select(each, size, classes, min_score)[0] for each in scored]


def _agree(ours: head.Scores, theirs: head.Scores) -> bool:
    _, mine, other = np.intersect1d(ours.rows, theirs.rows, return_indices=True)
    columns = zip(ours._replace(xyxy=ours.rows), theirs._replace(xyxy=theirs.rows), strict=True)
    close = np.all([np.isclose(a[mine], b[other], 0.02, 1e-6) for a, b in columns], 0)
    same_boxes = np.allclose(ours.xyxy[mine], theirs.xyxy[other], atol=0.5)
    return same_boxes and close.sum() >= MIN_AGREEING * len(theirs.rows)
