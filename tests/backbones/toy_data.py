"""Frames with coloured squares, which even a random network can tell apart."""

import json

import numpy as np
from PIL import Image

COLOURS = {"car": (230, 20, 20), "truck": (20, 20, 230), "banana": (240, 240, 20), "tv": (20, 220, 20)}
SIDE = 48


def write_coco(root, count, names=tuple(COLOURS), copies=1):
    """A COCO root whose train and val are the same frames."""
    random = np.random.default_rng(0)
    images, annotations = [], []
    (root / "annotations").mkdir(parents=True)
    (root / "train2017").mkdir()
    (root / "val2017").symlink_to("train2017")
    for index in range(count):
        image = random.integers(100, 140, (64, 640, 3), np.uint8)
        for name, place in zip(names * copies, random.permutation(10).tolist(), strict=False):
            x, y = 8 + 64 * place, 8
            image[y : y + SIDE, x : x + SIDE] = COLOURS[name]
            annotations.append(
                {"image_id": index, "category_id": names.index(name), "bbox": [x, y, SIDE, SIDE]}
            )
        Image.fromarray(image).save(root / "train2017" / f"{index}.png", compress_level=0)
        images.append({"id": index, "width": 640, "height": 64, "file_name": f"{index}.png"})
    categories = [{"id": index, "name": name} for index, name in enumerate(names)]
    for split in "train", "val":
        content = {"images": images, "annotations": annotations, "categories": categories}
        (root / "annotations" / f"instances_{split}2017.json").write_text(json.dumps(content))
    return root
