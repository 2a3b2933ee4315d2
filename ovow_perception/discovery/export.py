"""A folder's decisions as COCO labels."""

import json
from pathlib import Path

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic
from .folder import Folder


def export_coco(folder: Folder) -> Path:
    """Write the folder's next `labels-N`, a COCO root, and return it.

    It holds the crops that have a class, and their frames. LVIS's fields say that no class is fully labelled.
    """
    labels = [label for label in folder.labels() if label.name is not None]
    if not labels:
        raise OvowError("no group has a class yet, so there is nothing to export")
    categories = {name: id for id, name in enumerate(sorted({str(name) for _, name in labels}), 1)}
    images, annotations = {}, []
    for crop, name in labels:
        images[crop.frame] = {
            "id": crop.frame,
            "file_name": f"{crop.frame:08d}.jpg",
            **{field: getattr(crop, field) for field in ("width", "height", "source", "camera", "stamp_ns")},
            "neg_category_ids": [],
            "not_exhaustive_category_ids": list(categories.values()),
        }
        left, top, right, bottom = crop.box
        width, height = round(right - left, 1), round(bottom - top, 1)
        annotations.append(
            {
                "id": crop.id,
                "image_id": crop.frame,
                "category_id": categories[str(name)],
                "bbox": [left, top, width, height],
                "area": round(width * height, 1),
                "iscrowd": 0,
                "track_id": crop.object,
            }
        )
    content = {
        "info": {"description": "Boxes drawn by ovow and named in its review. Frames are partly labelled."},
        "images": list(images.values()),
        "annotations": annotations,
        "categories": [{"id": id, "name": name} for name, id in categories.items()],
    }
    with folder.next_path("labels-{}") as out, atomic(out) as partial:
        for name in "annotations", "train":
            (partial / name).mkdir(parents=True)
        for frame, image in images.items():
            (partial / "train" / str(image["file_name"])).write_bytes(folder.picture(frame))
        (partial / "annotations" / "instances_train.json").write_text(json.dumps(content))
    return out
