"""Times the study against a plain loop over transformers and imagecorruptions, in one run.

Usage: python benchmarks/robustness.py COCO_ROOT

ovow does 10 frames x 15 corruptions at severity 3, and pays for starting its worker. The loop does each
corruption once, over the same frames. Loading the networks and scoring are left out on both sides.
"""

import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from ovow_perception import Detector
from ovow_perception.data import open_data
from ovow_perception.evaluation.robustness.conditions import COCO_C, Condition
from ovow_perception.evaluation.robustness.store import open_store
from ovow_perception.evaluation.robustness.study import Study, sample


def plain_loop(frames, names, folder):
    """Seconds an image: to corrupt it, to ask for its own classes, and to ask for all."""
    import imagecorruptions
    import torch
    from transformers import OwlViTForObjectDetection, OwlViTProcessor

    processor, model = (
        OwlViTProcessor.from_pretrained(folder),
        OwlViTForObjectDetection.from_pretrained(folder),
    )

    @torch.inference_mode()
    def detect(image, classes):
        inputs = processor(
            text=[[f"a photo of a {name}" for name in classes]], images=image, return_tensors="pt"
        )
        return processor.post_process_grounded_object_detection(model(**inputs), 0, [image.shape[:2]])

    detect(imagecorruptions.corrupt(frames[0].read()[:64, :64], 1, "glass_blur"), names[:1])  # warms both up
    seconds = [0, 0, 0]
    for corruption, frame in zip(COCO_C, cycle(frames)):
        start = time.perf_counter()
        image = imagecorruptions.corrupt(frame.read(), 3, corruption)
        seconds[0] += time.perf_counter() - start
        for step, classes in enumerate([set(frame.category), names], 1):
            start = time.perf_counter()
            detect(image, classes)
            seconds[step] += time.perf_counter() - start
    return [total / len(COCO_C) for total in seconds]


def main():
    dataset = open_data(sys.argv[1])
    frames, detector = sample(dataset.frames, 10, 0), Detector(dataset.categories, detail="fast")
    detector(frames[0].read())
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "results.sqlite")) as store:
        start = time.perf_counter()
        Study({"owlvit": detector}, store).run(frames, [Condition(name, 3) for name in COCO_C])
        ours = (time.perf_counter() - start) / len(frames) / len(COCO_C)
    corrupting, own, everything = plain_loop(frames, dataset.categories, detector.backbone.folder)
    for name, seconds in {
        "ovow, both protocols": ours,
        "plain loop, both protocols": corrupting + own + everything,
        "plain loop, all classes only": corrupting + everything,
        "plain loop, own classes only": corrupting + own,
    }.items():
        print(f"{name:<30}{1000 * seconds:6.0f} ms an image {seconds / ours:5.1f}x")


if __name__ == "__main__":
    main()
