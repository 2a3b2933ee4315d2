"""The public detector: a backbone, a class set and the open-world head."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from typing import Any, overload

import numpy as np

from . import far
from .arrays import Array, is_tensor, on_host
from .candidates import Candidates
from .detections import Detections
from .errors import FrameError, OvowError
from .files import cache_key
from .frames.blindness import blindness
from .openworld import head
from .openworld.class_list import ClassList
from .openworld.class_set import ClassSet, extended
from .openworld.opening import hidden_names, open_classes
from .options import Options
from .runtimes import open_runtime, path_of

log = logging.getLogger(__name__)
REVISION = 1
"""Raised whenever the same network gives other candidates, which retires the cached ones."""


class Detector:
    """Finds known and unknown objects in RGB frames. The keyword arguments are the fields of `Options`."""

    def __init__(self, classes: Any = Options.classes, **keywords: Any) -> None:
        options = Options.of(classes=classes, **keywords)
        self.backbone, self.classes = open_classes(options)
        self.backbone.int8 &= options.int8 == "auto"
        self._hidden = hidden_names(options)
        self.runtime = open_runtime(self.backbone, options.runtime, options.device, options.batch_size)
        self.on_device = path_of(self.runtime)
        self.detail, self.restore, self._min_score = options.detail, options.restore, options.min_score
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
        key = cache_key(REVISION, backbone.identity, backbone.revision, self.runtime.key, *backbone.prompts)
        if self.restore != "never":
            from . import restoration

            key = f"{key}-restored{restoration.REVISION}"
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
        return self.using(extended(self.backbone, self.classes, more, self._hidden | self.classes.hidden))

    def describe(self) -> str:
        return (
            f"{self.backbone.weights} with {self.runtime.description}; method {self.classes.method}, "
            f"detail {self.detail}, {'restoring frames, ' if self.restore == 'auto' else ''}"
            f"{len(self.names)} known classes, min_score {self.min_score:g}"
            + (f"; that runtime because {self.runtime.reason}" if self.runtime.reason else "")
        )

    @overload
    def __call__(self, images: np.ndarray) -> Detections: ...
    @overload
    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]: ...
    def __call__(self, images: np.ndarray | Sequence[np.ndarray]) -> Detections | list[Detections]:
        """Detect in one (H, W, 3) uint8 frame, or in each of a list. Sizes may differ. Tensors will do."""
        if not isinstance(images, list | tuple):
            return self([_checked(images)])[0]
        return [finish(self.min_score) for finish in self.begin(images)]

    def begin(self, images: Sequence[Array]) -> Iterator[Callable[[float], Detections]]:
        """Runs the network. For each frame it gives the rest of the work, as a function of `min_score`."""
        if self.on_device and self.detail == "standard":
            for batch, causes in self._batches(images):
                begun = self.on_device.begin(self.backbone, self.classes, batch)
                for finish, blind in zip(begun, causes, strict=True):
                    yield partial(_nothing, blind) if blind else finish
        else:
            yield from (partial(self.head, candidates) for candidates in self.candidates(images))

    def candidates(self, images: Sequence[Array]) -> Iterator[Candidates]:
        """The backbone's half of a call, which depends on no more of the classes than `backbone.prompts`."""
        for batch, causes in self._batches(images):
            found = self._look(batch)
            found = self._look_closer(batch, found) if self.detail == "far" else found
            yield from (replace(each, blind=blind) for each, blind in zip(found, causes, strict=True))

    def decoder(self) -> Callable[[bytes], Array]:
        """Turns an image file's bytes into a frame, which for an ordinary JPEG is decoded on the GPU."""
        if not self.on_device:
            raise OvowError(f"decoding JPEG on the GPU needs a GPU, and this is {self.runtime.description}")
        return self.on_device.decoder()

    def _batches(self, images: Sequence[Array]) -> Iterator[tuple[list[Array], list[str]]]:
        """Frames of one size, and the blindness of each before any restoration."""
        for _, run in groupby(map(_checked, images), lambda frame: tuple(frame.shape)):
            frames, size = list(run), self.runtime.batch_size
            for start in range(0, len(frames), size):
                batch = frames[start : start + size]
                yield _restored(batch) if self.restore == "auto" else batch, list(map(blindness, batch))

    def _look(self, frames: Sequence[Array]) -> list[Candidates]:
        """One batch of frames of one size."""
        if self.on_device:
            outputs = self.on_device.outputs(self.backbone, frames)
        else:
            pixels = np.stack([self.backbone.prepare(on_host(frame)) for frame in frames])
            outputs = self.runtime(pixels, *self.backbone.guide)
        if any(np.isnan(output).any() for output in outputs):  # would read as an empty road
            raise OvowError(f"{self.runtime.description} gave NaN for a frame")
        height, width = frames[0].shape[:2]
        with nullcontext() if self.on_device else one_thread():
            return [self.backbone.candidates(share, width, height) for share in zip(*outputs, strict=True)]

    def _look_closer(self, frames: Sequence[Array], found: list[Candidates]) -> list[Candidates]:
        height, width = frames[0].shape[:2]
        if min(width, height) < far.SMALLEST_FRAME:
            return found
        with one_thread():
            bands = [far.Band.of(whole, self.classes.w_0, width, height) for whole in found]
        close = self._look([band.picture(frame) for band, frame in zip(bands, frames, strict=True)])
        return [band.merged(*pair) for band, *pair in zip(bands, found, close, strict=True)]

    def head(self, candidates: Candidates, min_score: float | None = None) -> Detections:
        return self.locate(candidates, self.min_score if min_score is None else min_score)[0]

    def locate(self, candidates: Candidates, min_score: float) -> tuple[Detections, np.ndarray]:
        """The head's detections, and the candidate that each one is."""
        with one_thread():
            return head.locate(candidates, self.classes, min_score)


def _nothing(blind: str, _min_score: float) -> Detections:
    return Detections.none(blind)


def one_thread() -> Any:
    """BLAS workers keep spinning after a product, on the cores that the next frame needs."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # the GPU path does without it

    return ThreadpoolController().select(user_api="blas")


def _restored(frames: Sequence[Array]) -> list[np.ndarray]:
    from .restoration import restored  # the GPU path does without OpenCV

    with one_thread():
        return [restored(on_host(frame)) for frame in frames]


def _checked(frame: Any) -> Array:
    image = frame if is_tensor(frame) else np.asarray(frame)
    shape = tuple(image.shape)
    if str(image.dtype).removeprefix("torch.") != "uint8" or shape[2:] != (3,) or 0 in shape:
        raise FrameError(f"a frame must be an RGB uint8 array (H, W, 3), not {image.dtype} {shape}")
    return image
