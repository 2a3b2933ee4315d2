import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pytest import approx
from scoring_cases import coco_content, found, frame, spot, write_coco

from ovow_perception.core.detections import Detections
from ovow_perception.data import open_data
from ovow_perception.evaluation import score


def guesses(random, labelled, names, count):
    """Boxes near the objects, mostly well named. Whole pixels and coarse scores make ties of every kind."""
    anchors = np.vstack([labelled.xyxy, [0, 0, 40, 40]])
    rows = random.integers(len(anchors), size=count)
    sizes = np.tile(anchors[rows, 2:] - anchors[rows, :2], 2)
    corners = (anchors[rows] + sizes * random.uniform(-0.2, 0.2, (count, 4))).round()
    right = np.append(labelled.category, names[0])[rows]
    nearest = np.where(random.random(count) < 0.8, right, random.choice(names, count))
    return Detections(corners, random.random(count).round(2), random.uniform(0, 0.55, count), nearest)


def assert_agrees(path, seed, count):
    dataset, random = open_data(path), np.random.default_rng(seed)
    detections = [guesses(random, labelled, dataset.categories, count) for labelled in dataset.frames]
    truth = COCO(path)
    truth.dataset.setdefault("info", {})
    images = {image["file_name"]: image["id"] for image in truth.dataset["images"]}
    categories = {category["name"]: category["id"] for category in truth.dataset["categories"]}
    results = [
        {"image_id": images[labelled.name], "category_id": categories[row["label"]], "score": row["score"]}
        | {"bbox": [*row["box"][:2], *np.subtract(row["box"][2:], row["box"][:2])]}
        for labelled, boxes in zip(dataset.frames, detections, strict=True)
        for row in boxes[~boxes.is_unknown].records()
    ]
    reference = COCOeval(truth, truth.loadRes(results), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    ours = score(dataset.frames, detections, dataset.categories, draws=0)["coco"]
    assert [-1 if value is None else value for value in ours.values()] == approx(
        reference.stats[:6], abs=1e-6
    )


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), count=st.sampled_from([8, 30, 300]))
def test_agrees_with_pycocotools_on_crowded_frames(tmp_path_factory, seed, count):
    random = np.random.default_rng(seed)

    def objects():
        corners, sizes = random.integers(0, 4, (8, 2)) * 8, random.choice([16, 32, 40, 96, 120], (8, 2))
        boxes = np.hstack([corners, corners + sizes])[: random.integers(9)].tolist()
        return [(random.choice(["car", "car", "bus"]), box) for box in boxes]

    content = coco_content({f"{i}.png": objects() for i in range(4)}, ["car", "bus", "cat"])
    content["images"].reverse()
    for number, row in enumerate(content["annotations"], 1):
        area = row["bbox"][2] * row["bbox"][3] * random.choice([1, 0.6])
        row.update(id=number, area=area, iscrowd=int(random.random() < 0.2))
    assert_agrees(write_coco(tmp_path_factory.mktemp("coco"), content), seed, count)


def test_agrees_with_pycocotools_on_real_labels(data):
    assert_agrees(data / "coco/annotations/instances_train2017.json", 0, 30)


@pytest.mark.parametrize(
    ("second_image", "ap"),
    [
        ({"neg_category_ids": []}, 1),
        ({"neg_category_ids": [0]}, 0.5),
    ],
)
def test_lvis_calls_a_box_false_only_where_its_class_was_checked(tmp_path, second_image, ap):
    content = coco_content({"a.png": [("car_(automobile)", spot(0))], "b.png": []}, ["car_(automobile)"])
    content["categories"][0]["frequency"] = "r"
    content["images"][0]["neg_category_ids"] = []
    content["images"][1] |= second_image
    write_coco(tmp_path, content)
    for image in content["images"]:
        image["coco_url"] = f"http://images.cocodataset.org/val2017/{image.pop('file_name')}"
    (tmp_path / "lvis_v1_minival.json").write_text(json.dumps(content))
    dataset = open_data(tmp_path / "lvis_v1_minival.json")
    detections = [found(("car", spot(0), 0.5)), found(("car", spot(0), 0.9))]
    result = score(dataset.frames, detections, ["car"], frequency=dataset.frequency, draws=0)
    assert (result["lvis"]["ap"], result["lvis"]["ap_rare"], result["known_map50"]) == approx((ap,) * 3)
    assert result["lvis"]["ap_common"] is None


@pytest.mark.parametrize(("partial", "ap"), [([], 0.5), ([0], 1)])
def test_lvis_excuses_extra_boxes_of_a_class_that_is_not_labelled_exhaustively(tmp_path, partial, ap):
    content = coco_content({"a.png": [("car", spot(0))]}, ["car"])
    content["images"][0] |= {"neg_category_ids": [], "not_exhaustive_category_ids": partial}
    boxes = found(("car", spot(1), 0.9), ("car", spot(0), 0.5))
    frames = open_data(write_coco(tmp_path, content)).frames
    assert score(frames, [boxes], ["car"], frequency={"car": "f"}, draws=0)["lvis"]["ap"] == approx(ap)


@pytest.mark.parametrize(("before", "ap"), [(299, 1), (300, 0)])
def test_lvis_takes_300_boxes_of_a_frame(before, ap):
    boxes = found(*[("bus", spot(1), 0.9)] * before, ("car", spot(0), 0.5))
    result = score([frame(("car", spot(0)))], [boxes], ["car", "bus"], frequency={"car": "f"}, draws=0)
    assert result["lvis"]["ap"] == ap
