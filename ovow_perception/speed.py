"""Times ovow and its peer side by side. They take turns, so that both meet the same load."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import median
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from .backbones.yolo_world import YoloWorld
from .detector import Detector

Run = Callable[[np.ndarray], Any]
STAGES = ("resize", "network", "boxes", "head")


def peer(detector: Detector) -> dict[str, Run]:
    """The same weights and classes in the network's own library, under a name for people."""
    if isinstance(detector.backbone, YoloWorld):
        return {"ultralytics' predict": ultralytics_predict(detector, detector.backbone)}
    return {"transformers as documented": documented_usage(detector)}


def ultralytics_predict(detector: Detector, backbone: YoloWorld) -> Run:
    import torch

    from .backbones.ultralytics import read_checkpoint, ultralytics

    # Its own loading unpickles anything, and its `set_classes` installs a text encoder from git.
    model, threads = ultralytics.YOLOWorld("yolov8n-worldv2.yaml"), torch.get_num_threads()
    model.model = network = read_checkpoint(backbone.checkpoint)
    network.txt_feats, network.names = torch.from_numpy(backbone.guide[0])[None], list(backbone.prompts)
    network.model[-1].nc = len(backbone.prompts)

    def run(image: np.ndarray) -> Any:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        return model.predict(bgr, device=detector.runtime.device, verbose=False)[0].boxes.data.cpu()

    run(np.zeros((64, 64, 3), np.uint8))
    torch.set_num_threads(threads)  # its first call gives up a core, which would flatter ovow
    return run


def documented_usage(detector: Detector) -> Run:
    import torch
    from PIL import Image
    from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

    device = detector.runtime.device
    processor = AutoProcessor.from_pretrained(detector.backbone.folder)
    model = AutoModelForZeroShotObjectDetection.from_pretrained(detector.backbone.folder).to(device)
    text = [list(detector.backbone.prompts) or [f"a photo of a {name}" for name in detector.names]]

    @torch.inference_mode()
    def run(image: np.ndarray) -> dict[str, np.ndarray]:
        inputs = processor(text=text, images=Image.fromarray(image), return_tensors="pt").to(device)
        found = processor.post_process_grounded_object_detection(
            model(**inputs), target_sizes=[image.shape[:2]], threshold=detector.backbone.threshold
        )[0]
        return {name: value.cpu().numpy() for name, value in found.items() if torch.is_tensor(value)}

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
        for name, run in peers.items():
            with timed(name):
                run(image)
        detector(image)  # outlasts the peer's worker threads, which spin for a while
        with timed("ovow"):
            detector(image)
        with timed("resize"):
            pixels = detector.backbone.prepare(image)[None]
        with timed("network"):
            outputs = [output[0] for output in detector.runtime(pixels, *detector.backbone.guide)]
        with timed("boxes"):
            candidates = detector.backbone.candidates(outputs, image.shape[1], image.shape[0])
        with timed("head"):
            detector.head(candidates)
    return {name: median(values[1:]) for name, values in times.items()}  # the first round warms up
