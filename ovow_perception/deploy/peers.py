"""What ovow is timed against: the same weights and classes, as others would run them."""

from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from ..backbones.owlvit import OwlVit
from ..detector import Detector
from ..runtimes import open_runtime

if TYPE_CHECKING:
    from ..backbones.yolo_world import YoloWorld

Run = Callable[[np.ndarray], Any]


def peers_of(detector: Detector) -> dict[str, Run]:
    """Each named with the precision that it really runs in. The tuned graph takes the same looks.

    The network's own library comes last, and looks only once.
    """
    backbone: Any = detector.backbone
    if backbone.name == "yolo-world":
        return {"ultralytics' predict, fp32": ultralytics_predict(detector, backbone)}
    peers: dict[str, Run] = {}
    if isinstance(backbone, OwlVit) and backbone.kept:
        for int8 in sorted({False, detector.runtime.precision == "int8"}):
            peer = tuned_square(detector, int8)  # its self-check may move it to another precision
            peers[f"tuned square graph, {peer.runtime.precision}"] = peer
    library = "transformers, fp16" if _on_gpu(detector) else "transformers as documented, fp32"
    return peers | {library: documented_usage(detector)}


def tuned_square(detector: Detector, int8: bool = False) -> Detector:
    """As an expert would deploy OWL-ViT: all 576 tokens, with ovow's own runtime, cached text and head."""
    assert isinstance(detector.backbone, OwlVit)
    peer, runtime = copy(detector), detector.runtime
    peer.backbone = detector.backbone.unmerged()
    peer.backbone.int8 = int8
    peer.run_on(open_runtime(peer.backbone, runtime.name, runtime.device, runtime.batch_size))
    return peer


def _on_gpu(detector: Detector) -> bool:
    return detector.runtime.device != "cpu"


def ultralytics_predict(detector: Detector, backbone: "YoloWorld") -> Run:
    import cv2
    import torch

    from ..backbones.ultralytics import read_checkpoint, ultralytics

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
