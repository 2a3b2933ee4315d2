"""Times ovow and its peer side by side. They take turns, so that both meet the same load."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from .detector import Detector

Run = Callable[[np.ndarray], Any]
STAGES = ("resize", "network", "boxes", "head")


def documented_usage(detector: Detector, threshold: float = 0.1) -> Run:
    """The peer: the same weights and classes, called as transformers' documentation of OWL-ViT shows."""
    import torch
    from PIL import Image
    from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

    device = detector.runtime.device
    processor = AutoProcessor.from_pretrained(detector.backbone.folder)
    model = AutoModelForZeroShotObjectDetection.from_pretrained(detector.backbone.folder).to(device)
    text = [[f"a photo of a {name}" for name in detector.names]]

    @torch.inference_mode()
    def run(image: np.ndarray) -> dict[str, np.ndarray]:
        inputs = processor(text=text, images=Image.fromarray(image), return_tensors="pt").to(device)
        found = processor.post_process_grounded_object_detection(
            model(**inputs), target_sizes=[image.shape[:2]], threshold=threshold
        )[0]
        return {name: found[name].cpu().numpy() for name in ("boxes", "scores", "labels")}

    return run


def measure(
    detector: Detector, peers: dict[str, Run], images: Sequence[np.ndarray], rounds: int
) -> dict[str, float]:
    """Median milliseconds of each of `STAGES`, of a whole call under "ovow", and of each peer."""
    times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        times[name].append(1e3 * (perf_counter() - start))

    for index in range(rounds + 1):
        image = images[index % len(images)]
        for name, peer in peers.items():
            with timed(name):
                peer(image)
        detector(image)  # outlasts the peer's worker threads, which spin for a while
        with timed("ovow"):
            detector(image)
        with timed("resize"):
            pixels = detector.backbone.prepare(image)[None]
        with timed("network"):
            outputs = [output[0] for output in detector.runtime(pixels)]
        with timed("boxes"):
            candidates = detector.backbone.candidates(outputs, image.shape[1], image.shape[0])
        with timed("head"):
            detector.head(candidates)
    return {name: median(values[1:]) for name, values in times.items()}  # the first round warms up
