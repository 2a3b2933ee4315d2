"""Times a backbone beside its own library, on a 1600x900 photograph.

    python benchmarks/backbones.py yolo-world|grounding-dino|owlv2 [--rounds N] [--size x]
    python benchmarks/backbones.py neck

The networks have their published size and seeded random weights, which cost as much to run as trained ones.
They are kept in ovow's cache. `neck` measures what YOLO-World's learning saves and loses by its cache.
"""

import argparse
import sys
from copy import copy
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
from skimage import data as photos

from ovow_bags.files import atomic
from ovow_perception import Detector
from ovow_perception.core.cache import cache_dir
from ovow_perception.deploy import speed
from ovow_perception.deploy.peers import peers_of
from ovow_perception.openworld.classes.class_list import read_class_list
from ovow_perception.runtimes import openvino

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "backbones"))
import stand_ins

FRAME = cv2.resize(photos.coffee(), (1600, 900))


def full_size(backbone: str, size: str) -> Detector:
    folder = cache_dir() / "stand-ins" / (f"{backbone}-{size}" if backbone == "yolo-world" else backbone)
    if not folder.exists():
        with atomic(folder) as partial:
            if backbone == "yolo-world":
                stand_ins.yolo_world(partial, f"yolov8{size}-worldv2")
            elif backbone == "owlv2":
                stand_ins.owlv2(partial, full=True)
            else:  # one token for each word, as in BERT's own vocabulary
                words = " ".join(read_class_list("driving").words()).split()
                stand_ins.grounding_dino(partial, full=True, words=[*sorted(set(words)), "object"])
    return Detector(backbone=backbone, weights=str(folder), device="cpu", detail="fast")


def neck(detector: Detector) -> None:
    """One frame's training step from the cache, and through the network on every location as in the paper."""
    import torch

    from ovow_perception.backbones.ultralytics import read_checkpoint, ultralytics
    from ovow_perception.learning.owel_yolo import YoloOwel
    from ovow_perception.learning.training_set import Example

    backbone, vectors = detector.backbone, detector.backbone.guide[0]
    image = backbone.prepare(FRAME)  # so that both work in the same pixels
    [found] = detector.candidates([image])
    label = np.arange(8)
    xyxy = found.xyxy[found.logits(vectors[label]).argmax(0)]
    network = read_checkpoint(backbone.checkpoint)
    network.args, network.model[-1].nc = ultralytics.utils.DEFAULT_CFG, len(vectors)
    criterion, owel = network.init_criterion(), YoloOwel(vectors)
    boxes = ultralytics.utils.ops.xyxy2xywhn(torch.tensor(xyxy), *image.shape[1::-1])
    labels = {"batch_idx": torch.zeros(8), "cls": torch.tensor(label).float(), "bboxes": boxes}
    pixels = torch.from_numpy(image).permute(2, 0, 1)[None] / 255
    losses = {
        "through the neck": lambda: criterion(
            network.predict(pixels, txt_feats=owel.vectors()[None]), labels
        )[0].sum(),
        "from the cache": lambda: owel.loss(
            [Example(found, xyxy, label, np.zeros((len(found), len(vectors)), bool))]
        ),
    }
    gradients = []
    for name, loss in losses.items():
        times = []
        for _ in range(11):
            start = perf_counter()
            [gradient] = torch.autograd.grad(loss(), owel.w)
            times.append(perf_counter() - start)
        gradients.append(gradient.flatten())
        print(f"{name:<18}{1e3 * np.median(times):8.1f} ms a frame")
    print(f"cosine between the two gradients: {torch.cosine_similarity(*gradients, dim=0):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone", choices=["yolo-world", "grounding-dino", "owlv2", "neck"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", choices="smlx", default="s", help="of YOLO-World")
    args = parser.parse_args()
    detector = full_size("yolo-world" if args.backbone == "neck" else args.backbone, args.size)
    print(detector.describe())
    if args.backbone == "neck":
        neck(detector)
    elif args.rounds:
        peers = peers_of(detector)
        exact = copy(detector)  # what remains where 16 bits are missing, or fail the self-check
        *_, exact.runtime = openvino.variants(detector.backbone, "cpu")
        peers["ovow in fp32"] = exact
        times = speed.measure(detector, peers, [FRAME], args.rounds)
        for name in "ovow", *peers:
            print(f"{name:<28}{times[name]:9.1f} ms {times[name] / times['ovow']:5.2f}x")


if __name__ == "__main__":
    main()
