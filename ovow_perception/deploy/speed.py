"""Times ovow and its peers side by side. They take turns, so that all meet the same load."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from statistics import median
from time import perf_counter

import numpy as np

from ..detector import Detector
from ..detector.looking import one_thread
from .peers import Run

Timer = Callable[[str], AbstractContextManager[None]]
STAGES = ("resize", "network", "boxes", "head", "ground network")


def measure(
    detector: Detector, peers: dict[str, Run], images: Sequence[np.ndarray], rounds: int, cameras: int = 1
) -> dict[str, float]:
    """Median milliseconds of a whole call under "ovow", of each peer, and on the CPU of each of `STAGES`.

    With several `cameras`, a call with one frame of each is timed too, under "batch".
    """
    times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        times[name].append(1e3 * (perf_counter() - start))

    warm_up = 4 if detector.on_device else 1  # outlasts the recording of CUDA graphs
    for index in range(warm_up + rounds):
        image = images[index % len(images)]
        for name, run in peers.items():
            if isinstance(run, Detector):
                run(image)  # the same favour as ovow gets below
            with timed(name):
                run(image)
        detector(image)  # outlasts the peer's worker threads, which spin for a while
        with timed("ovow"):
            detector(image)
        if cameras > 1:
            batch = [image.copy() for _ in range(cameras)]
            with timed("batch"):
                detector(batch)
        if not detector.on_device:  # there the stages overlap
            _time_stages(detector, image, timed)
    return {name: median(values[warm_up:]) for name, values in times.items()}


def _time_stages(detector: Detector, image: np.ndarray, timed: Timer) -> None:
    with timed("resize"):
        pixels = detector.backbone.prepare(image)[None]
    with timed("network"):
        outputs = [output[0] for output in detector.runtime(pixels, *detector.backbone.guide)]
    with timed("boxes"), one_thread():
        candidates = detector.backbone.candidates(outputs, image.shape[1], image.shape[0])
    with timed("head"):
        detector.head(candidates)
    if detector.ground:
        with timed("ground network"):
            detector.ground_runtime(detector.ground.prepare(image)[None])


def table(times: dict[str, float], peers: Sequence[str], cameras: int) -> Iterator[str]:
    yield from (f"  {stage:<32}{times[stage]:9.1f} ms for each look" for stage in STAGES if stage in times)
    for name in "ovow", *peers:
        ratio = f"   ovow is {times[name] / times['ovow']:.2f}x as fast" if name in peers else ""
        yield f"{name:<34}{times[name]:9.1f} ms {1e3 / times[name]:7.2f} frames/s{ratio}"
    if "batch" in times:
        name, each = f"ovow, {cameras} cameras", times["batch"] / cameras
        yield f"{name:<34}{times['batch']:9.1f} ms {1e3 / each:7.2f} frames/s"
