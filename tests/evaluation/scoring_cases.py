"""Frames, detections and data sets small enough to work out on paper."""

import json

import numpy as np
from PIL import Image

from ovow_perception.core.detections import Detections
from ovow_perception.data import LabelledFrame


def spot(place):
    """A 50 px square that touches no other place's."""
    return [100 * place, 0, 100 * place + 50, 50]


def frame(*objects, name="a.jpg", **columns):
    """Each object is (category, box)."""
    return LabelledFrame.of(
        name,
        [box for _, box in objects],
        [category for category, _ in objects],
        width=1000,
        height=100,
        key=name,
        load=lambda: np.zeros((100, 1000, 3), np.uint8),
        **columns,
    )


def found(*boxes):
    """Each box is (label, box, score), and perhaps its OOD score. An unknown's nearest class is car."""
    return Detections(
        np.array([row[1] for row in boxes], float).reshape(-1, 4),
        np.array([row[2] for row in boxes], float),
        np.array([row[3] if len(row) > 3 else float(row[0] == "unknown") for row in boxes], float),
        np.array([row[0].replace("unknown", "car") for row in boxes], str),
    )


def picture(path, colour="red", size=(1000, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size, colour)
    image.paste("white", (0, size[1] // 2, *size))  # without an edge it would be blind
    image.save(path)
    return path


def coco_content(images, categories):
    """`images` maps each file name to its objects, as (category, box)."""
    objects = [(image, *row) for image, rows in enumerate(images.values()) for row in rows]
    return {
        "images": [
            {"id": i, "file_name": name, "width": 1000, "height": 100} for i, name in enumerate(images)
        ],
        "categories": [{"id": i, "name": name} for i, name in enumerate(categories)],
        "annotations": [
            {"image_id": image, "category_id": categories.index(name), "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for image, name, (x1, y1, x2, y2) in objects
        ],
    }


def write_coco(root, content, split="val2017"):
    for image in content["images"]:
        picture(root / split / image["file_name"])
    path = root / "annotations" / f"instances_{split}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path
