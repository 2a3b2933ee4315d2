import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as photos

from ovow_perception import Detector
from ovow_perception.evaluation.robustness.conditions import Condition
from ovow_perception.evaluation.robustness.corruptions import corrupt
from ovow_perception.frames.restoration import restored

PHOTO = photos.astronaut()


@pytest.mark.parametrize("photo", [photos.astronaut, photos.chelsea, photos.coffee])
def test_a_clean_frame_is_untouched(photo):
    frame = photo()
    assert restored(frame) is frame


@pytest.mark.parametrize("name", ["night", "glare", "gaussian_noise", "contrast"])
def test_a_harmed_frame_comes_closer_to_the_clean_one(name):
    harmed = corrupt(PHOTO, Condition(name, 4), "a")
    assert cv2.PSNR(restored(harmed), PHOTO) > cv2.PSNR(harmed, PHOTO) + 3


def test_a_blurred_frame_is_sharpened():
    blurred = cv2.GaussianBlur(PHOTO, (0, 0), 3)
    assert cv2.Laplacian(restored(blurred), cv2.CV_32F).std() > 1.2 * cv2.Laplacian(blurred, cv2.CV_32F).std()


@given(st.integers(1, 150), st.integers(1, 150), st.integers(0, 255), st.integers(0, 255))
def test_any_frame_keeps_its_shape(height, width, a, b):
    frame = np.random.default_rng(0).integers(min(a, b), max(a, b) + 1, (height, width, 3), np.uint8)
    with np.errstate(invalid="raise", divide="raise"):
        result = restored(frame[:, ::-1])
    assert (result.shape, result.dtype) == (frame.shape, np.uint8)


def test_the_detector_restores_only_when_asked(detector):
    restoring, strip = Detector(restore="auto"), PHOTO[60:190]
    assert restoring.candidates_key != detector.candidates_key
    for frame, same in (strip, True), (strip // 8, False):
        [before], [after] = detector.candidates([frame]), restoring.candidates([frame])
        assert np.array_equal(before.embeddings, after.embeddings) == same
