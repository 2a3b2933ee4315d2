"""The public detector: a backbone, a class set and the open-world head."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import groupby
from typing import Any, overload

import numpy as np
from threadpoolctl import ThreadpoolController

from . import far, restoration
from .candidates import Candidates
from .detections import Detections
from .errors import FrameError, OvowError
from .files import cache_key
from .openworld import head
from .openworld.class_list import ClassList
from .openworld.class_set import ClassSet, extended
from .openworld.opening import hidden_names, open_classes
from .options import Options
from .runtimes import open_runtime

log = logging.getLogger(__name__)


class Detector:
    """Finds known and unknown objects in RGB frames. The keyword arguments are the fields of `Options`."""

    def __init__(self, classes: Any = Options.classes, **keywords: Any) -> None:
        options = Options.of(classes=classes, **keywords)
        self.backbone, self.classes = open_classes(options)
        self._hidden = hidden_names(options)
        self.runtime = open_runtime(self.backbone, options.runtime, options.device)
        self.detail, self.restore, self._min_score = options.detail, options.restore, options.min_score
        self._blas = ThreadpoolController().select(user_api="blas")
        if not self.backbone.tuned:
            log.warning(
                "ovow was not tuned on %s, which has no method best: using %s with min_score %g",
                *(self.backbone.weights, self.classes.method, self.min_score),
            )

    @property
    def names(self) -> tuple[str, ...]:
        return self.classes.names

    @property
    def min_score(self) -> float:
        if self._min_score is not None:
            return float(self._min_score)
        return head.operating_point(self.classes) if self.backbone.tuned else self.backbone.threshold

    @property
    def candidates_key(self) -> str:
        """Two detectors with the same key find the same candidates."""
        backbone = self.backbone
        key = cache_key(backbone.identity, backbone.revision, self.runtime.key, *backbone.prompts)
        key = key if self.restore == "never" else f"{key}-restored{restoration.REVISION}"
        return key if self.detail == "standard" else f"{key}-{self.detail}"

    def using(self, classes: ClassSet) -> "Detector":
        """A detector that shares this one's network."""
        other = copy(self)
        other.classes, other.backbone = classes, self.backbone.prompted(classes.prompts)
        return other

    def with_min_score(self, min_score: float | None) -> "Detector":
        other = copy(self)
        other._min_score = min_score
        return other

    def adding(self, more: ClassList) -> "Detector":
        """The same, with more classes as a new task."""
        return self.using(extended(self.backbone, self.classes, more, self._hidden))

    def describe(self) -> str:
        return (
            f"{self.backbone.weights} with {self.runtime.description}; method {self.classes.method}, "
            f"detail {self.detail}, {'restoring frames, ' if self.restore == 'auto' else ''}"
            f"{len(self.names)} known classes, min_score {self.min_score:g}"
        )

    @overload
    def __call__(self, images: np.ndarray) -> Detections: ...
    @overload
    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]: ...
    def __call__(self, images: np.ndarray | Sequence[np.ndarray]) -> Detections | list[Detections]:
        """Detect in one (H, W, 3) uint8 frame, or in each of a list. Sizes may differ."""
        if not isinstance(images, list | tuple):
            return self([np.asarray(images)])[0]
        return [self.head(candidates) for candidates in self.candidates(images)]

    def candidates(self, images: Sequence[np.ndarray]) -> Iterator[Candidates]:
        """The backbone's half of a call, which depends on no more of the classes than `backbone.prompts`."""
        for _, run in groupby(map(_checked, images), np.shape):
            frames, size = list(run), self.runtime.batch_size
            for start in range(0, len(frames), size):
                batch = frames[start : start + size]
                if self.restore == "auto":
                    with self._blas.limit(limits=1):
                        batch = list(map(restoration.restored, batch))
                found = self._look(batch)
                yield from self._look_closer(batch, found) if self.detail == "far" else found

    def _look(self, frames: Sequence[np.ndarray]) -> list[Candidates]:
        """One batch of frames of one size."""
        outputs = self.runtime(np.stack([self.backbone.prepare(f) for f in frames]), *self.backbone.guide)
        if any(np.isnan(output).any() for output in outputs):  # would read as an empty road
            raise OvowError(f"{self.runtime.description} gave NaN for a frame")
        height, width = frames[0].shape[:2]
        return [self.backbone.candidates(share, width, height) for share in zip(*outputs, strict=True)]

    def _look_closer(self, frames: Sequence[np.ndarray], found: list[Candidates]) -> list[Candidates]:
        height, width = frames[0].shape[:2]
        if min(width, height) < far.SMALLEST_FRAME:
            return found
        with self._blas.limit(limits=1):
            bands = [far.Band.of(whole, self.classes.w_0, width, height) for whole in found]
        close = self._look([band.picture(frame) for band, frame in zip(bands, frames, strict=True)])
        return [band.merged(*pair) for band, *pair in zip(bands, found, close, strict=True)]

    def head(self, candidates: Candidates, min_score: float | None = None) -> Detections:
        # BLAS workers keep spinning after a product, on the cores that the next frame needs.
        with self._blas.limit(limits=1):
            return head.detect(candidates, self.classes, self.min_score if min_score is None else min_score)


def _checked(frame: Any) -> np.ndarray:
    image = np.asarray(frame)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise FrameError(f"a frame must be an RGB uint8 array (H, W, 3), not {image.dtype} {image.shape}")
    return image
