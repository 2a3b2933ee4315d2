"""One ordered map over pieces of work, which runs in this process or on the workers of a Ray cluster."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, on_host
from .candidates import Candidates
from .cluster import Cluster, UnfitWorker, connect
from .data import LabelledFrame
from .detector import Detector
from .errors import FrameError, OvowError
from .openworld.class_set import ClassSet
from .options import Options

log = logging.getLogger(__name__)
Piece = TypeVar("Piece")
Result = TypeVar("Result")
Work = Callable[[Sequence[Detector], Iterable[Piece]], Iterable[Result]]
Recipe = tuple[tuple[str, Any], ...]
"""The options from which a worker opens the network."""
BATCHES_A_CALL = 4
_OF_THE_MACHINE = "runtime", "device", "batch_size"
_OF_THE_CLASSES = "classes", "method", "hide_names", "min_score"


def open_detector(ray: str | None, **options: Any) -> Detector:
    """A detector whose network runs on the cluster at the address `ray`, or here without one."""
    return Detector(**options) if ray is None else _Remote(ray, Options.of(**options))


def spread(
    work: Work[Piece, Result], detectors: Sequence[Detector], pieces: Iterable[Piece], size: int = 0
) -> Iterator[Result]:
    """What `work(detectors, pieces)` yields, in order.

    A worker gets `size` pieces at a time, by default a few batches. So `work` must write nothing, and not
    care where the pieces are cut or how often it runs.
    """
    remote = [detector for detector in detectors if isinstance(detector, _Remote)]
    if not remote:
        yield from work(detectors, pieces)
        return
    size, rest = size or BATCHES_A_CALL * remote[0].runtime.batch_size, iter(pieces)
    shared = [(each.recipe, each.classes, each.min_score, each.candidates_key) for each in remote]
    for results in remote[0].cluster.map(_run, (work, shared), iter(lambda: list(islice(rest, size)), [])):
        yield from results


def confirm_unreadable(detector: Detector, frame: LabelledFrame, error: FrameError) -> None:
    """Keeps a worker that lacks the data from passing good frames off as damaged."""
    if isinstance(detector, _Remote):
        try:
            frame.read()
        except FrameError:
            return
        raise OvowError(f"every worker needs the data at the same path, and one reports: {error}")


@dataclass
class _WorkersRuntime:
    """Stands for the workers' runtime, so that caches and reports name what did run."""

    device: str
    """Of this machine, where training stays."""
    description: str
    key: str
    batch_size: int
    reason: str
    resident: bool = False


class _Remote(Detector):
    def __init__(self, address: str, options: Options) -> None:
        self.cluster: Cluster = connect(address)
        super().__init__(**vars(options) | dict.fromkeys(_OF_THE_MACHINE))
        self.cluster.hire(gpus=options.device != "cpu" and options.runtime != "openvino")
        network = {"backbone": self.backbone.name, "weights": self.backbone.weights}
        self.recipe: Recipe = tuple((vars(options) | dict.fromkeys(_OF_THE_CLASSES) | network).items())
        [(identity, *runtime)] = self.cluster.map(_describe, (), [self.recipe])
        if identity != self.backbone.identity:
            raise OvowError(f"{self.backbone.weights} holds other weights on the workers than here")
        self.runtime = _WorkersRuntime(self.runtime.device, *runtime)  # type: ignore[assignment]
        self.on_device = None
        log.info("The workers run %s", self.runtime.description)

    def candidates(self, images: Sequence[Array]) -> Iterator[Candidates]:
        return spread(_candidates, [self], map(on_host, images))


def _candidates(detectors: Sequence[Detector], images: Iterable[np.ndarray]) -> Iterator[Candidates]:
    return detectors[0].candidates(list(images))


@cache
def _opened(recipe: Recipe) -> Detector:
    return Detector(**dict(recipe) | {"classes": ["thing"], "method": "base"})


def _describe(recipe: Recipe) -> tuple[Any, ...]:
    runtime = (detector := _opened(recipe)).runtime
    return detector.backbone.identity, runtime.description, runtime.key, runtime.batch_size, runtime.reason


def _run(work: Work, shared: Sequence[tuple[Recipe, ClassSet, float, str]], pieces: list[Any]) -> list[Any]:
    detectors = []
    for recipe, classes, min_score, key in shared:
        detectors.append(detector := _opened(recipe).using(classes).with_min_score(min_score))
        if detector.candidates_key != key:
            raise UnfitWorker(f"its weights or runtime ({detector.runtime.key}) differ from the first one's")
    return list(work(detectors, pieces))
