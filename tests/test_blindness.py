import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as photos

from ovow_perception.cli.main import main
from ovow_perception.frames.blindness import blindness
from ovow_perception.frames.sources import image_files, read_image

SIZES = st.sampled_from([(320, 240), (800, 450), (1242, 375), (450, 800)])
SEEDS = st.integers(0, 1000)
GARAGE = photos.stereo_motorcycle()[0]


def shot(light, noise, seed):
    """As a camera delivers it: with noise, clipped and compressed."""
    light = light if light.ndim == 3 else np.dstack([light] * 3)
    pixels = (light + np.random.default_rng(seed).normal(0, noise, light.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)


@settings(max_examples=20)
@given(SIZES, st.floats(0, 270), st.floats(0, 20), SEEDS)
def test_a_cap_or_a_whiteout_is_blind_with_a_clock_printed_on_it(size, level, noise, seed):
    frame = shot(np.full(size[::-1], level), noise, seed)
    cv2.putText(frame, "12:00:01", (8, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (128, 255, 128), 2)
    assert blindness(frame)


@settings(max_examples=20)
@given(SIZES, st.floats(0, 4), SEEDS)
def test_mud_and_glare_are_blind(size, noise, seed):
    random = np.random.default_rng(seed)
    mud = cv2.resize(random.uniform(0.2, 1, (4, 6)), size, interpolation=cv2.INTER_CUBIC)
    assert "blur" in blindness(shot(mud[..., None] * [120, 80, 40], noise, seed))
    y, x = (np.mgrid[: size[1], : size[0]].T - random.uniform(0, size[::-1])).T / max(size)
    assert blindness(shot(100 + 400 / (1 + (x**2 + y**2) / 0.04), noise, seed))


@settings(max_examples=20)
@given(SIZES, st.floats(0.1, 1), st.floats(0, 1), st.floats(0, 5), SEEDS)
def test_fog_and_night_are_seen(size, contrast, veil, noise, seed):
    scene = cv2.resize(GARAGE, size, interpolation=cv2.INTER_AREA)
    assert not blindness(shot(scene * contrast + 255 * veil * (1 - contrast), noise, seed))


@settings(max_examples=20)
@given(SIZES, st.floats(0.4, 0.94), st.floats(15, 100), SEEDS)
def test_a_bare_wall_with_a_floor_is_seen(size, foot, step, seed):
    light = np.full(size[::-1], 170.0)
    light[round(foot * size[1]) :] -= step
    assert not blindness(shot(light, 2, seed))


@pytest.mark.parametrize("folder", ["streets", "obstacles/road-anomaly/images", "ground/bdd/images"])
def test_no_real_frame_is_blind(data, folder):
    assert {blindness(read_image(file)) for file in image_files(data / folder)} == {""}


def test_evaluation_counts_a_blind_frames_objects_as_missed(detector, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "seen.png"), photos.astronaut()[..., ::-1])
    cv2.imwrite(str(tmp_path / "capped.png"), np.zeros((512, 512, 3), np.uint8))
    found = detector(photos.astronaut())
    left, top, right, bottom = found.xyxy[found.label == "pedestrian"][0].tolist()
    labels = {
        "images": [
            {"id": name, "file_name": f"{name}.png", "width": 512, "height": 512}
            for name in ("seen", "capped")
        ],
        "annotations": [
            {"image_id": name, "category_id": 1, "bbox": [left, top, right - left, bottom - top]}
            for name in ("seen", "capped")
        ],
        "categories": [{"id": 1, "name": "pedestrian"}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    silent = {"source": "seen.png", "width": 512, "height": 512, **found.fields()}  # as a node leaves it
    (tmp_path / "silent.jsonl").write_text(json.dumps(silent))
    for run, recorded in enumerate([None, tmp_path / "0", tmp_path / "silent.jsonl"]):
        options = ["--detections", str(recorded), "--classes", "driving"] if recorded else []
        out = tmp_path / str(run)
        assert (
            main(["evaluate", str(tmp_path / "labels.json"), "--out", str(out), "--skip-missing", *options])
            == 0
        )
        metrics = json.loads((out / "metrics.json").read_text())
        assert (metrics["blind_frames"], metrics["known_map50"]) == (["capped.png"], 0.5)
        assert "1 frames are blind" in capsys.readouterr().out


@pytest.mark.parametrize("bars", [(0, 0, 160, 160), (90, 90, 0, 0)])
@pytest.mark.parametrize("level", [12, 240])
def test_black_bars_do_not_pass_for_a_view(bars, level):
    def boxed(picture):
        return shot(cv2.copyMakeBorder(picture, *bars, cv2.BORDER_CONSTANT), 0, 0)

    assert blindness(boxed(shot(np.full((480, 640), level), 3, 0))) and not blindness(boxed(GARAGE))
