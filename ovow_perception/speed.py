"""Times ovow and its peer side by side. They take turns, so that both meet the same load."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from statistics import median
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from .detector import Detector

if TYPE_CHECKING:
    from .backbones.yolo_world import YoloWorld

Run = Callable[[np.ndarray], Any]
Timer = Callable[[str], AbstractContextManager[None]]
STAGES = ("resize", "network", "boxes", "head")


def peer(detector: Detector) -> dict[str, Run]:
    """The same weights and classes in the network's own library, under a name for people."""
    backbone: Any = detector.backbone
    if backbone.name == "yolo-world":
        return {"ultralytics' predict": ultralytics_predict(detector, backbone)}
    return {f"transformers {'in fp16' if _on_gpu(detector) else 'as documented'}": documented_usage(detector)}


def _on_gpu(detector: Detector) -> bool:
    return detector.runtime.device != "cpu"


def ultralytics_predict(detector: Detector, backbone: "YoloWorld") -> Run:
    import cv2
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

    device, dtype = detector.runtime.device, torch.float16 if _on_gpu(detector) else torch.float32
    processor = AutoProcessor.from_pretrained(detector.backbone.folder)
    model = AutoModelForZeroShotObjectDetection.from_pretrained(detector.backbone.folder).to(device, dtype)
    text = [list(detector.backbone.prompts) or [f"a photo of a {name}" for name in detector.names]]

    @torch.inference_mode()
    def run(image: np.ndarray) -> dict[str, np.ndarray]:
        inputs = processor(text=text, images=Image.fromarray(image), return_tensors="pt").to(device)
        inputs["pixel_values"] = inputs["pixel_values"].to(dtype)
        found = processor.post_process_grounded_object_detection(
            model(**inputs), target_sizes=[image.shape[:2]], threshold=detector.backbone.threshold
        )[0]
        return {name: value.cpu().numpy() for name, value in found.items() if torch.is_tensor(value)}

    return run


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
    with timed("boxes"):
        candidates = detector.backbone.candidates(outputs, image.shape[1], image.shape[0])
    with timed("head"):
        detector.head(candidates)


def table(times: dict[str, float], peers: Sequence[str], cameras: int) -> Iterator[str]:
    yield from (f"  {stage:<26}{times[stage]:9.1f} ms" for stage in STAGES if stage in times)
    for name in "ovow", *peers:
        ratio = f"   ovow is {times[name] / times['ovow']:.1f}x as fast" if name in peers else ""
        yield f"{name:<28}{times[name]:9.1f} ms {1e3 / times[name]:7.2f} frames/s{ratio}"
    if "batch" in times:
        name, each = f"ovow, {cameras} cameras", times["batch"] / cameras
        yield f"{name:<28}{times['batch']:9.1f} ms {1e3 / each:7.2f} frames/s"
