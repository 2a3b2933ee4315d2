import imagecorruptions
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as photos

from ovow_bags.errors import FrameError, OvowError
from ovow_perception.evaluation.robustness.conditions import (
    CLEAN,
    COCO_C,
    CORRUPTIONS,
    FAMILIES,
    Condition,
    choose,
)
from ovow_perception.evaluation.robustness.corruptions import corrupt

PHOTO = np.ascontiguousarray(photos.astronaut()[::5, ::4])
UNSEEDED = {"defocus_blur", "zoom_blur", "brightness", "contrast", "pixelate", "jpeg_compression"}


def test_coco_c_is_the_librarys():
    assert list(COCO_C) == imagecorruptions.get_corruption_names("common")


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_is_seeded_and_grows_with_severity(name):
    before = PHOTO.copy()
    mild, harsh = (corrupt(PHOTO, Condition(name, severity), "a.jpg") for severity in (1, 5))
    assert (harsh.shape, harsh.dtype) == (PHOTO.shape, np.uint8)
    assert 0 < np.abs(mild - before.astype(int)).mean() < np.abs(harsh - before.astype(int)).mean()
    assert np.array_equal(PHOTO, before)
    assert np.array_equal(harsh, corrupt(PHOTO, Condition(name, 5), "a.jpg"))
    for other in ("b.jpg", 0), ("a.jpg", 1):
        assert np.array_equal(harsh, corrupt(PHOTO, Condition(name, 5), *other)) == (name in UNSEEDED)


sides = st.integers(32, 70)


@given(st.sampled_from(["brightness", "zoom_blur"]), st.integers(1, 5), sides, sides)
def test_the_fast_twins_match_the_library(name, severity, height, width):
    image = np.ascontiguousarray(PHOTO[-height:, -width:])  # holds black too
    ours = corrupt(image, Condition(name, severity), "a.jpg").astype(int)
    # scipy's zoom can round itself off the last row or column, and OpenCV 4 places to 1/32 of a pixel.
    difference = np.abs(ours - imagecorruptions.corrupt(image, severity, name))[:-1, :-1]
    assert difference.max() <= 2
    assert difference.mean() < 0.2


@given(st.sampled_from(FAMILIES["vehicle"]), st.integers(1, 5), st.integers(32, 300), sides, st.booleans())
def test_vehicle_corruptions_take_any_shape(name, severity, long, short, upright):
    image = np.full((long, short, 3) if upright else (short, long, 3), 120, np.uint8)
    assert corrupt(image, Condition(name, severity), "a.jpg").shape == image.shape


def test_a_tiny_frame_is_refused():
    with pytest.raises(FrameError, match="too small"):
        corrupt(PHOTO[:31], Condition("fog", 1), "a.jpg")


def test_choices_as_people_type_them():
    assert choose(" Lens Rain; fog,FOG,", "3, 1") == [
        CLEAN,
        ("fog", 1),
        ("fog", 3),
        *choose("lens-rain", "1,3")[1:],
    ]
    assert len(choose("COCO-C", "1,2,3,4,5")) == 76
    assert choose("none", "1") == [CLEAN]
    for names, severities, message in ("fgo", "1", "'fog'"), ("fog", "6", "severity"), ("", "1", "at least"):
        with pytest.raises(OvowError, match=message):
            choose(names, severities)
