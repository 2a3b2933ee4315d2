"""The public detector: a backbone, a class set and the open-world head."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any, TypeVar, overload

import numpy as np

from ovow_bags.errors import FrameError, OvowError
from ..core.arrays import Array, is_tensor, on_host
from ..core.candidates import Candidates
from ..core.detections import Detections
from ..core.hashes import cache_key
from ..frames.blindness import blindness
from ..frames.stream import batches
from ..openworld import head
from ..openworld.classes.class_list import ClassList
from ..openworld.classes.class_set import ClassSet
from ..openworld.loading import extended, hidden_names, open_classes
from ..openworld.methods import METHODS, Base
from ..options import Options
from ..runtimes import open_runtime
from ..runtimes.base import infer
from . import views
from .views import Crop

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Sequence["Detector"], Iterable[Item]], Iterable[Result]]
log = logging.getLogger(__name__)
REVISION = 2
"""Raised whenever the same network gives other candidates, which retires the cached ones."""


class Detector:
    """Finds known and unknown objects in RGB frames. The keyword arguments are the fields of `Options`."""

    def __init__(self, classes: Any = Options.classes, **keywords: Any) -> None:
        options = Options.of(classes=classes, **keywords)
        self.backbone, self.classes = open_classes(options)
        self.backbone.int8 &= options.int8 == "auto"
        self._hidden = hidden_names(options)
        self.run_on(open_runtime(self.backbone, options.runtime, options.device, options.batch_size))
        self.detail, self.restore, self._min_score = options.detail, options.restore, options.min_score
        if not self.backbone.tuned:
            log.warning(
                "ovow was not tuned on %s, which has no method best: using %s with min_score %g",
                *(self.backbone.weights, self.classes.method, self.min_score),
            )

    def run_on(self, runtime: Any) -> None:
        self.runtime, self.on_device = runtime, None
        if runtime.resident:
            from .device_path import DevicePath  # imports torch

            self.on_device = DevicePath(runtime)

    @property
    def method(self) -> Base:
        return METHODS[self.classes.method]

    @property
    def names(self) -> tuple[str, ...]:
        return self.classes.names

    @property
    def min_score(self) -> float:
        if self._min_score is not None:
            return float(self._min_score)
        return self.method.min_score if self.backbone.tuned else self.backbone.threshold

    @property
    def candidates_key(self) -> str:
        """Two detectors with the same key find the same candidates."""
        backbone = self.backbone
        key = cache_key(REVISION, backbone.identity, backbone.revision, self.runtime.key, *backbone.prompts)
        if self.restore != "never":
            from ..frames import restoration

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
        if not (self.on_device and self.detail == "standard"):
            return [self.head(candidates) for candidates in self.candidates(images)]
        results = []
        for frames, causes in self._batches(images):
            found = self.on_device.detect(self.backbone, self.classes, frames, self.min_score)
            results += [
                Detections.none(blind) if blind else each for each, blind in zip(found, causes, strict=True)
            ]
        return results

    def candidates(self, images: Sequence[Array], crops: Sequence[Crop] = ()) -> Iterator[Candidates]:
        """The backbone's half of a call, which depends on no more of the classes than `backbone.prompts`.

        The backbone sees each frame whole and, in the same batch, each of `crops`.
        """
        for frames, causes in self._batches(images):
            given = [[Crop(*crop)] for crop in crops]
            pictures = [[frame, *(views.picture(frame, view) for view in given)] for frame in frames]
            found = self._infer([_checked(picture) for each in pictures for picture in each])
            by_frame = batches(found, 1 + len(given))
            for frame, (whole, *close), blind in zip(frames, by_frame, causes, strict=True):
                shown: list[views.View] = [*given]
                if self.detail == "far" and min(whole.size) >= views.SMALLEST_FRAME:
                    with one_thread():
                        shown.append(views.band(whole, self.classes.w_0))
                    close += self._infer([views.picture(frame, shown[-1])])
                yield replace(views.joined(whole, shown, close) if close else whole, blind=blind)

    def head(self, candidates: Candidates, min_score: float | None = None) -> Detections:
        return self.locate(candidates, min_score)[0]

    def locate(self, candidates: Candidates, min_score: float | None = None) -> tuple[Detections, np.ndarray]:
        """The head's detections, and the candidate that each one is."""
        with one_thread():
            return head.locate(candidates, self.classes, self.min_score if min_score is None else min_score)

    def spread(
        self, work: Work[Item, Result], items: Iterable[Item], others: Sequence[Any] = (), size: int = 0
    ) -> Iterator[Result]:
        """What `work([self, *others], items)` yields, in order.

        On a cluster, a worker gets `size` items at a time, by default a few batches. So `work` must write
        nothing, and not care where the items are cut or how often it runs.
        """
        yield from work([self, *others], items)

    def confirm_unreadable(self, read: Callable[[], object], error: FrameError) -> None:
        """Hears of each frame that `work` could not read, as a cluster's worker may merely lack the data."""

    def decoder(self) -> Callable[[bytes], Array]:
        """Turns an image file's bytes into a frame, which for an ordinary JPEG is decoded on the GPU."""
        if not self.on_device:
            raise OvowError(f"decoding JPEG on the GPU needs a GPU, and this is {self.runtime.description}")
        try:
            from ..runtimes.jpeg import JpegDecoder
        except ImportError as error:
            raise OvowError(f"decoding JPEG on the GPU needs torchvision: {error}") from error
        return JpegDecoder(self.runtime.device)

    def _batches(self, images: Sequence[Array]) -> Iterator[tuple[list[Array], list[str]]]:
        """Frames of one size, and the blindness of each before any restoration."""
        for _, run in groupby(map(_checked, images), lambda frame: tuple(frame.shape)):
            for batch in batches(run, self.runtime.batch_size):
                yield _restored(batch) if self.restore == "auto" else batch, list(map(blindness, batch))

    def _infer(self, pictures: Sequence[Array]) -> list[Candidates]:
        """Each picture's candidates, in its own pixels."""
        found = infer(self.backbone, self.runtime, pictures)
        if any(np.isnan(a).any() for outputs in found for a in outputs):  # would read as an empty road
            raise OvowError(f"{self.runtime.description} gave NaN for a frame")
        with nullcontext() if self.on_device else one_thread():
            sizes = ((picture.shape[1], picture.shape[0]) for picture in pictures)
            return [self.backbone.candidates(each, *size) for each, size in zip(found, sizes, strict=True)]


def one_thread() -> Any:
    """BLAS workers keep spinning after a product, on the cores that the next frame needs."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # the GPU path does without it

    return ThreadpoolController().select(user_api="blas")


def _restored(frames: Sequence[Array]) -> list[np.ndarray]:
    from ..frames.restoration import restored  # the GPU path does without OpenCV

    with one_thread():
        return [restored(on_host(frame)) for frame in frames]


def _checked(frame: Any) -> Array:
    image = frame if is_tensor(frame) else np.asarray(frame)
    shape = tuple(image.shape)
    if str(image.dtype).removeprefix("torch.") != "uint8" or shape[2:] != (3,) or 0 in shape:
        raise FrameError(f"a frame must be an RGB uint8 array (H, W, 3), not {image.dtype} {shape}")
    return image
