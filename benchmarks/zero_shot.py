"""Zero-shot AP by pycocotools: ovow, transformers as documented, and the square model with ovow's prompts.

Usage: python benchmarks/zero_shot.py COCO_ROOT
"""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from tqdm import tqdm
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from ovow_perception import Detector
from ovow_perception.core.candidates import Candidates
from ovow_perception.frames.sources import read_image

torch.set_grad_enabled(False)
root = Path(sys.argv[1])
truth = COCO(root / "annotations/instances_val2017.json")
ids = {category["name"]: category["id"] for category in truth.dataset["categories"]}
detector = Detector(list(ids), min_score=0, detail="fast")
processor = OwlViTProcessor.from_pretrained(detector.backbone.folder)
model = OwlViTForObjectDetection.from_pretrained(detector.backbone.folder)
text = processor(text=[f"a photo of a {name}" for name in ids], return_tensors="pt")
documented = torch.nn.functional.normalize(model.owlvit.get_text_features(**text).pooler_output).numpy()


def square(image):
    """transformers' own preprocessing and network, in fp32. Every square row below shares this one pass."""
    grid = model.image_embedder(processor(images=image, return_tensors="pt").pixel_values)[0]
    features, head = grid.flatten(1, 2), model.class_head
    centre, size = model.box_predictor(features, grid)[0].split(2, 1)
    xyxy = torch.cat([centre - size / 2, centre + size / 2], 1) * torch.tensor(image.shape[1::-1] * 2)
    embeddings = torch.nn.functional.normalize(head.dense0(features[0]))
    scale, shift = head.elu(head.logit_scale(features[0])) + 1, head.logit_shift(features[0])
    arrays = (
        xyxy,
        embeddings,
        scale[:, 0],
        shift[:, 0],
        features[0],
        torch.zeros(len(xyxy), dtype=torch.uint8),
    )
    return Candidates(*(array.numpy() for array in arrays), image.shape[1::-1])


def best_class(candidates, vectors):
    """What transformers' post-processing returns at threshold 0."""
    logits = candidates.logits(vectors)
    return candidates.xyxy, logits.max(1), np.array(list(ids))[logits.argmax(1)]


def through_head(candidates):
    found = detector.head(candidates)
    found = found[~found.is_unknown]
    return found.xyxy, found.score, found.label


results = {}
for entry in tqdm(truth.dataset["images"], disable=None):
    image = read_image(root / "val2017" / entry["file_name"])
    theirs, [ours] = square(image), detector.candidates([image])
    for name, found in {
        "transformers as documented": best_class(theirs, documented),
        "square model, ovow's templates": best_class(theirs, detector.classes.known),
        "ovow's graph and runtime, same post-processing": best_class(ours, detector.classes.known),
        "ovow, default method": through_head(ours),
    }.items():
        results.setdefault(name, []).extend(
            [entry["id"], *box[:2], *(box[2:] - box[:2]), score, ids[label]]
            for box, score, label in zip(*found, strict=True)
        )

for name, rows in results.items():
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(truth, truth.loadRes(np.array(rows)), "bbox")
        scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    print(f"{name:<48} AP {100 * scorer.stats[0]:.1f}   AP50 {100 * scorer.stats[1]:.1f}")
