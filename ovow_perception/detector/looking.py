"""From frames to candidates: which network sees which part of a frame, and in what order."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from ovow_bags.errors import OvowError
from ..backbones import Backbone, Network
from ..core.arrays import Array
from ..core.candidates import Candidates
from ..ground.layout import SIZE
from ..ground.network import GroundNetwork
from ..runtimes.base import Outputs, infer
from . import views
from .views import Crop, View


@dataclass(frozen=True)
class Looking:
    backbone: Backbone
    runtime: Any
    ground: GroundNetwork | None
    """Without it, the backbone sees only the whole frame and the crops that a caller names."""
    ground_runtime: Any
    band: bool
    w_0: np.ndarray

    def __call__(
        self, frames: Sequence[Array], crops: Sequence[Crop], streamed: Sequence[bool]
    ) -> Iterator[Candidates]:
        """The frames have one size. Each step takes them all, so that a GPU gets full batches."""
        size = frames[0].shape[1], frames[0].shape[0]
        closer = self.ground is not None and min(size) >= views.SMALLEST_FRAME
        parts = [Crop(0, 0, *size), *(views.tiles(size) if closer else ())]
        shown: list[list[View]] = [[[crop] for crop in (*parts, *crops)] for _ in frames]
        found = self._candidates(frames, shown)
        if not closer:
            return (
                views.joined(f[0], s[1:], f[1:]) if crops else f[0] for s, f in zip(shown, found, strict=True)
            )
        from ..ground.map import composed, far_end, regions  # the single look on a GPU does without OpenCV

        answers = self._ground(frames, [parts] * len(frames))
        ends = [far_end(each[0]) for each in answers]
        second: list[list[View]] = [[] for _ in frames]
        second_of_ground: list[list[Crop]] = [[] for _ in frames]
        with one_thread():
            for row, (end, [whole, *_]) in enumerate(zip(ends, found, strict=True)):
                if point := end or (streamed[row] and views.horizon(whole, self.w_0)):
                    second[row].append([views.far_crop(size, point, 16 / 9)])
                    second_of_ground[row].append(views.far_crop(size, point, SIZE[0] / SIZE[1]))
                if self.band:
                    second[row].append(views.band(whole, self.w_0))
        more, more_answers = self._candidates(frames, second), self._ground(frames, second_of_ground)

        def result(row: int) -> Candidates:
            ground = composed(answers[row] + more_answers[row], parts + second_of_ground[row])
            every = views.joined(found[row][0], shown[row][1:] + second[row], found[row][1:] + more[row])
            return replace(every, ground=ground, proposals=regions(ground, size), no_ground=not ends[row])

        return map(result, range(len(frames)))

    def _candidates(self, frames: Sequence[Array], shown: Sequence[Sequence[View]]) -> list[list[Candidates]]:
        """Of each frame's views, in their own pixels."""
        pictures = [
            [views.picture(frame, view) for view in own] for frame, own in zip(frames, shown, strict=True)
        ]
        outputs = _outputs(self.backbone, self.runtime, pictures)
        with nullcontext() if self.runtime.resident else one_thread():
            return [
                [
                    self.backbone.candidates(each, p.shape[1], p.shape[0])
                    for each, p in zip(*pair, strict=True)
                ]
                for pair in zip(outputs, pictures, strict=True)
            ]

    def _ground(self, frames: Sequence[Array], crops: Sequence[Sequence[Crop]]) -> list[list[np.ndarray]]:
        assert self.ground
        pictures = [
            [views.picture(frame, [crop]) for crop in own] for frame, own in zip(frames, crops, strict=True)
        ]
        return [[kinds for [kinds] in own] for own in _outputs(self.ground, self.ground_runtime, pictures)]


def _outputs(network: Network, runtime: Any, pictures: Sequence[Sequence[Array]]) -> list[list[Outputs]]:
    every = [picture for own in pictures for picture in own]
    found = infer(network, runtime, every) if every else []
    if any(np.isnan(a).any() for outputs in found for a in outputs):  # would read as an empty road
        raise OvowError(f"{runtime.description} gave NaN for a frame")
    each = iter(found)
    return [list(islice(each, len(own))) for own in pictures]


def one_thread() -> Any:
    """BLAS workers keep spinning after a product, on the cores that the next frame needs."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # the GPU path does without it

    return ThreadpoolController().select(user_api="blas")
