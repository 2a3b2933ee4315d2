"""Real photographs pasted at known places, under names that no text encoder knows."""

import json

import cv2
import numpy as np
import pytest
from skimage import data as photos

THINGS = {"xq7": photos.chelsea()[:, 60:360], "zr2": photos.coffee()[:, 80:480]}


def write_coco(root, split, count, seed):
    random = np.random.default_rng(seed)
    (root / split).mkdir(parents=True)
    (root / "annotations").mkdir(exist_ok=True)
    images, annotations = [], []
    for index in range(count):
        canvas = cv2.cvtColor(cv2.resize(photos.gravel(), (768, 128)), cv2.COLOR_GRAY2RGB)
        for slot, kind in enumerate(random.permutation([0, 0, 1, 1])):
            side = int(random.integers(70, 110))
            x, y = slot * 192 + int(random.integers(10, 70)), int(random.integers(4, 124 - side))
            canvas[y : y + side, x : x + side] = cv2.resize(
                list(THINGS.values())[kind], (side, side), interpolation=cv2.INTER_AREA
            )
            annotations.append({"image_id": index, "category_id": int(kind), "bbox": [x, y, side, side]})
        cv2.imwrite(str(root / split / f"{index}.png"), canvas[..., ::-1])
        images.append({"id": index, "file_name": f"{index}.png", "width": 768, "height": 128})
    categories = [{"id": index, "name": name} for index, name in enumerate(THINGS)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (root / "annotations" / f"instances_{split}.json").write_text(json.dumps(content))


@pytest.fixture(scope="session")
def pasted(tmp_path_factory):
    root = tmp_path_factory.mktemp("pasted")
    write_coco(root, "train", 32, 0)
    write_coco(root, "val", 6, 1)
    return root


@pytest.fixture(scope="session")
def candidates_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def own_candidate_cache(candidates_folder, monkeypatch):
    monkeypatch.setattr("ovow_perception.detector.cache.cache_dir", lambda: candidates_folder)
