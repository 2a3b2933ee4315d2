"""The public detector: a backbone, a class set and the open-world head."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import groupby
from typing import Any, overload

import numpy as np
from threadpoolctl import ThreadpoolController

from .candidates import Candidates
from .detections import Detections
from .errors import FrameError
from .files import cache_key
from .openworld import head
from .openworld.class_list import ClassList
from .openworld.class_set import ClassSet, extended
from .openworld.opening import hidden_names, open_classes
from .options import Options
from .runtimes import open_runtime


class Detector:
    """Finds known and unknown objects in RGB frames. The keyword arguments are the fields of `Options`."""

    def __init__(self, classes: Any = Options.classes, **keywords: Any) -> None:
        options = Options.of(classes=classes, **keywords)
        self.backbone, self.classes = open_classes(options)
        self._hidden = hidden_names(options)
        self.runtime = open_runtime(self.backbone, options.runtime, options.device)
        self._min_score = options.min_score
        self._blas = ThreadpoolController().select(user_api="blas")

    @property
    def names(self) -> tuple[str, ...]:
        return self.classes.names

    @property
    def min_score(self) -> float:
        return head.operating_point(self.classes) if self._min_score is None else float(self._min_score)

    @property
    def candidates_key(self) -> str:
        """Two detectors with the same key find the same candidates."""
        return cache_key(self.backbone.identity, self.backbone.revision, self.runtime.key)

    def using(self, classes: ClassSet) -> "Detector":
        """A detector that shares this one's network."""
        other = copy(self)
        other.classes = classes
        return other

    def adding(self, more: ClassList) -> "Detector":
        """The same, with more classes as a new task."""
        return self.using(extended(self.backbone, self.classes, more, self._hidden))

    def describe(self) -> str:
        return (
            f"{self.backbone.weights} with {self.runtime.description}; method {self.classes.method}, "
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
        """The backbone's half of a call, which does not depend on the classes."""
        for (height, width, _), run in groupby(map(_checked, images), np.shape):
            frames, size = list(run), self.runtime.batch_size
            for start in range(0, len(frames), size):
                pixels = np.stack([self.backbone.prepare(frame) for frame in frames[start : start + size]])
                for outputs in zip(*self.runtime(pixels), strict=True):
                    yield self.backbone.candidates(outputs, width, height)

    def head(self, candidates: Candidates, min_score: float | None = None) -> Detections:
        # BLAS workers keep spinning after a product, on the cores that the next frame needs.
        with self._blas.limit(limits=1):
            return head.detect(candidates, self.classes, self.min_score if min_score is None else min_score)


def _checked(frame: Any) -> np.ndarray:
    image = np.asarray(frame)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise FrameError(f"a frame must be an RGB uint8 array (H, W, 3), not {image.dtype} {image.shape}")
    return image
