import cv2
import numpy as np
import pytest
from skimage import data as photos

from ovow_perception import Frame, OvowError, Pipeline
from ovow_perception.core.boxes import iou
from ovow_perception.detector.views import Crop
from ovow_perception.scene.scene import Scene
from ovow_perception.scene.settings import SceneOptions


def test_each_camera_has_its_own_tracks_and_a_lone_picture_has_none(detector):
    pipeline, cat, astronaut = Pipeline(detector), photos.chelsea(), photos.astronaut()
    first, second = (
        pipeline([Frame(cat, "/a/image", stamp), Frame(astronaut, "/b/image", stamp)]) for stamp in (1, 10**8)
    )
    for before, after in zip(first, second, strict=True):
        assert before.found.track[0] == after.found.track[0] and before.frame.camera == after.frame.camera
    assert first[0].found.xyxy.tolist() == detector(cat).xyxy.tolist() != first[1].found.xyxy.tolist()
    [lone] = pipeline([Frame(cat)])
    assert lone.found.records() == detector(cat).records()


def test_a_run_gives_every_frame_and_then_the_error_of_a_lost_one(detector, tmp_path):
    cv2.imwrite(str(tmp_path / "b.png"), photos.chelsea()[..., ::-1])
    (tmp_path / "a.png").write_text("no picture")
    seen = Pipeline(detector).run(tmp_path)
    assert next(seen).found.records() == detector(photos.chelsea()).records()
    with pytest.raises(OvowError, match=r"a\.png"):
        next(seen)


def test_crops_share_the_frames_batch_and_give_boxes_in_its_pixels(fast, monkeypatch):
    canvas = np.full((900, 1600, 3), 120, np.uint8)
    truth = np.array([[300, 200, 340, 240], [1200, 700, 1240, 740]])
    for left, top, right, bottom in truth:
        canvas[top:bottom, left:right] = cv2.resize(
            photos.coffee()[:, 80:480], (40, 40), interpolation=cv2.INTER_AREA
        )
    batches, run = [], type(fast.runtime).__call__
    monkeypatch.setattr(fast.runtime, "batch_size", 4)
    monkeypatch.setattr(type(fast.runtime), "__call__", lambda *a: batches.append(len(a[1])) or run(*a))
    [found] = fast.candidates([canvas], [Crop(200, 100, 520, 280), Crop(1100, 600, 1400, 900)])
    assert batches == [3] and found.size == (1600, 900)
    for view in 1, 2:
        assert (iou(truth, found.xyxy[found.view == view]).max(1) > 0.7).tolist() == [view == 1, view == 2]


def test_masks_hold_for_frames_of_ones_own_and_a_run_leaves_the_scene_alone(fast, tmp_path):
    cv2.imwrite(str(tmp_path / "body.png"), np.repeat([[255] * 4 + [0] * 6], 5, 0).astype(np.uint8))
    cv2.imwrite(str(tmp_path / "a.png"), (picture := photos.astronaut())[..., ::-1])
    scene, detector = Scene(SceneOptions(masks=str(tmp_path / "body.png"))), fast.with_min_score(0)
    [given], [read] = (
        (pipeline := Pipeline(detector, scene))([Frame(picture)]),
        pipeline.run(tmp_path / "a.png"),
    )
    assert len(given.found) == len(read.found) < len(detector(picture)) and pipeline.scene is scene
