"""Obstacle sets, as SegmentMeIfYouCan and Fishyscapes lay them out."""

import json

import numpy as np
import pytest
from PIL import Image

from ovow_perception import OvowError
from ovow_perception.cli.main import main
from ovow_perception.data import open_data


@pytest.fixture
def mask():
    mask = np.zeros((200, 300), np.uint8)
    mask[50:60, 20:40], mask[100:150, 100:160], mask[5:8, 5:8], mask[:, 250:] = 1, 1, 1, 255
    return mask


def write(root, mask, picture="a.jpg", name="a.png"):
    for folder in "images", "labels_masks":
        (root / folder).mkdir(exist_ok=True)
    Image.effect_noise((300, 200), 60).save(root / "images" / picture)
    (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(root / "labels_masks" / name)
    return root


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA"])
@pytest.mark.parametrize(("picture", "name"), [("a.jpg", "a.png"), ("A.webp", "a_labels_semantic.PNG")])
def test_each_region_of_ten_pixels_is_an_obstacle(tmp_path, mask, mode, picture, name):
    write(tmp_path, Image.fromarray(mask).convert(mode), picture, name)
    Image.new("RGB", (9, 9)).save(tmp_path / "images" / "unlabelled.jpg")
    Image.new("RGB", (300, 200), "red").save(tmp_path / "labels_masks" / "a_labels_semantic_color.png")
    [frame] = (dataset := open_data(tmp_path)).frames
    assert frame.xyxy.tolist() == [[20, 50, 40, 60], [100, 100, 160, 150]]
    assert "1 pictures that have no mask" in dataset.description


@pytest.mark.parametrize(
    ("change", "message"),
    [(lambda m: m * 2, "must hold only 0"), (lambda m: 255 * m.clip(max=1), "255 means ignored")],
)
def test_other_values_are_refused(tmp_path, mask, change, message):
    with pytest.raises(OvowError, match=message):
        open_data(write(tmp_path, change(mask)))


def test_boxes_on_void_and_known_boxes_are_not_false(tmp_path, mask, capsys):
    def box(xyxy, score, label="unknown"):
        return {
            "box": xyxy,
            "label": label,
            "score": score,
            "ood": float(label == "unknown"),
            "nearest": "car",
        }

    boxes = [box([245, 0, 290, 40], 0.9), box([0, 0, 90, 40], 0.9, "car"), box([20, 50, 40, 60], 0.8)]
    boxes += [box([200, 0, 260, 40], 0.7), box([100, 100, 160, 150], 0.1)]
    line = {"source": "a.jpg", "width": 300, "height": 200, "detections": boxes}
    (tmp_path / "found.jsonl").write_text(json.dumps(line))
    options = [f"--detections={tmp_path / 'found.jsonl'}", "--classes=car,", "--min-unknown-score=0.5"]
    assert main(["evaluate", str(write(tmp_path, mask)), *options, f"--out={tmp_path / 'out'}"]) == 0
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    point, sizes = metrics["operating_point"], metrics["sizes"]["unknown"]
    assert metrics["unknown_ap50"] == pytest.approx((1 + 2 / 3) / 2)
    assert (point["false_unknown_per_frame"], point["false_known_per_frame"]) == (1, 0)
    assert [sizes[size]["recall_at_min_score"] for size in ("small", "medium")] == [1, 0]
    assert "small, under 32x32" in capsys.readouterr().out
