import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data as photos

from ovow_perception import Detector, OvowError
from ovow_perception.core.boxes import iou

ASTRONAUT = np.array([[20, 15, 365, 511]], float)


def best(found, label):
    return found.xyxy[found.label == label][:1]


@pytest.mark.parametrize("method", ["best", "paper", "base"])
def test_a_cat_is_unknown_until_it_is_named(method):
    cat = photos.chelsea()
    stranger = Detector(["car", "truck"], method=method, min_score=0)(cat)
    assert stranger.label[0] == "unknown" and stranger.nearest[0] in ("car", "truck")
    assert len(stranger) <= 100 and (np.diff(stranger.score) <= 0).all()
    named = Detector(["car", "Cat"], method=method, min_score=0)(cat)
    assert named.label[0] == "Cat" and named.ood[0] < 0.5


@pytest.mark.parametrize(
    ("width", "height", "side"),
    [(1600, 900, 700), (600, 1300, 500), (3840, 2160, 1500), (320, 240, 200), (2000, 500, 480)],
)
def test_boxes_are_in_the_inputs_pixels(detector, width, height, side):
    canvas = np.full((height, width, 3), 110, np.uint8)
    canvas[-side:, -side:] = cv2.resize(photos.astronaut(), (side, side))
    expected = ASTRONAUT * side / 512 + [width - side, height - side] * 2
    assert iou(best(detector(canvas), "pedestrian"), expected).item() > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (3001, 2), (33, 31)])
def test_any_size_runs(detector, shape):
    [candidates] = detector.candidates([np.zeros((*shape, 3), np.uint8)])
    assert (candidates.xyxy >= 0).all() and (candidates.xyxy <= shape[::-1] * 2).all()
    assert np.isfinite(detector.head(candidates).score).all()


def test_a_list_gives_what_single_calls_give(detector):
    images = [photos.astronaut(), photos.astronaut()[:, ::-1], photos.coffee()]
    assert [found.records() for found in detector(images)] == [detector(image).records() for image in images]
    assert detector([]) == []


@pytest.mark.parametrize(
    "image", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8), None]
)
def test_other_arrays_are_refused(detector, image):
    with pytest.raises(OvowError, match="RGB uint8"):
        detector(image)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methd": "best"}, "did you mean 'method'"),
        ({"method": "papers"}, "did you mean 'paper'"),
        ({"min_score": 30}, "from 0 to 1"),
        ({"device": "gpu"}, "cpu, cuda or cuda:N"),
        ({"device": "cuda:99"}, "cannot use cuda:99"),
        ({"device": "cuda", "runtime": "openvino"}, "runs on the device cpu"),
        ({"weights": "./nowhere"}, "not a folder"),
        ({"classes": ["very " * 20 + "long"]}, "too long"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OvowError, match=message):
        Detector(**options)


def test_damaged_weights_are_named(detector, tmp_path):
    for name in "config.json", "vocab.json", "merges.txt":
        (tmp_path / name).symlink_to(detector.backbone.folder / name)
    with pytest.raises(OvowError, match=r"has no model\.safetensors"):
        Detector(weights=str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(OvowError, match="cannot be loaded"):
        Detector(weights=str(tmp_path))


def test_a_warm_start_needs_neither_the_network_nor_torch(detector):
    if detector.runtime.device != "cpu":
        pytest.skip("the GPU path runs on torch")
    script = """
import json, sys
used = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and used.append(event))
import numpy, ovow_perception
ovow_perception.Detector()(numpy.zeros((90, 160, 3), "uint8"))
print(json.dumps(used + [name for name in ("torch", "openvino_telemetry") if sys.modules.get(name)]))
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == []
