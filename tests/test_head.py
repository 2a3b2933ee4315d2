from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as photos

from ovow_perception import Detector
from ovow_perception.core.boxes import iou
from ovow_perception.openworld.box_style import restyled
from ovow_perception.openworld.classes import vocabulary
from ovow_perception.openworld.classes.class_list import ClassList, read_class_list
from ovow_perception.openworld.loading import zero_shot
from ovow_perception.openworld.methods.paper import pseudo_unknown_embedding
from ovow_perception.openworld.suppression import nms


def test_the_pseudo_unknown_embedding_on_paper():
    known, w_0 = np.array([[3.0, 0, 0], [0, 5, 0]]), np.array([0, 0, 1.0])
    np.testing.assert_allclose(pseudo_unknown_embedding(known, w_0, 0.4), [-0.4 / 2**0.5, -0.4 / 2**0.5, 1])


@given(st.integers(0, 400), st.integers(1, 200), st.integers(0, 99))
def test_nms_equals_the_plain_loop(count, limit, seed):
    random = np.random.default_rng(seed)
    corner = random.uniform(0, 100, (count, 2))
    xyxy, score = np.hstack([corner, corner + random.uniform(5, 40, (count, 2))]), random.random(count)
    most, overlap, kept = random.choice([0.5, 0.7], count), iou(xyxy, xyxy), []
    for row in np.argsort(-score):
        if (overlap[row, kept] <= most[row]).all():
            kept.append(row)
    assert nms(xyxy, score, most, limit).tolist() == kept[:limit]


def test_a_child_in_front_of_a_truck_stays():
    assert len(nms(np.array([[0, 0, 400, 300], [100, 200, 140, 300.0]]), np.array([0.9, 0.3]), 0.5, 100)) == 2


def test_a_box_style_on_paper():
    style = np.array([[0.1, 0, 0], [0, 0.05, 0], [0, 0, 0.5]])  # rows: width, height, a 32nd of the frame
    boxes = np.array([[100, 100, 200, 300], [0, 300, 50, 355.0]])
    np.testing.assert_allclose(
        restyled(boxes, style, np.array([640, 360])), [[90, 90, 210, 310], [0, 297.25, 55, 360]]
    )


def has_word(detector, classes, word):
    [vector] = vocabulary.embedded(detector.backbone, [[word]])
    return (np.vstack([classes.words["street"], classes.words["everyday"]]) @ vector[0]).max() > 0.999


@pytest.mark.parametrize(
    ("hidden", "struck", "probes"),
    [("pylon", "traffic cone", 1), ("Sofa", "couch", 0), ("adult", "person", 0), ("puppy", "dog", 0)],
)
def test_hidden_names_take_their_synonyms_and_the_probe_that_saw_them(detector, hidden, struck, probes):
    text = read_class_list("car")
    opened, strict = (
        zero_shot(detector.backbone, text, "best", frozenset(h))
        for h in ((), read_class_list(hidden).words())
    )
    assert has_word(detector, opened, struck) and not has_word(detector, strict, struck)
    assert has_word(detector, strict, "ladder") and not has_word(detector, opened, "car")
    assert (len(opened.probes), len(strict.probes)) == (1, probes)


def test_a_background_word_is_no_longer_reported(detector):
    [seen] = detector.candidates([photos.chelsea()])
    quiet = zero_shot(detector.backbone, ClassList({"car": ["car"]}, ["cat"]), "best", frozenset())
    assert detector.head(seen).label[0] == "unknown"
    assert not len(detector.using(quiet).head(seen))


@pytest.mark.parametrize("method", ["best", "paper", "base"])
def test_a_threshold_only_cuts_the_top_100(detector, method):
    [seen] = detector.candidates([photos.coffee()])
    other = detector.using(replace(detector.classes, method=method))
    everything = other.head(seen, min_score=0)
    cut = float(everything.score[10])
    assert other.head(seen, min_score=cut).records() == everything[everything.score >= cut].records()
    assert ((everything.ood >= 0) & (everything.ood <= 1) & (everything.score <= 1)).all()


@pytest.mark.parametrize("top", [60, 430, 800])
def test_far_finds_small_objects_wherever_the_horizon_is(detector, top):
    canvas, side = np.full((900, 1600, 3), 120, np.uint8), 44
    lefts = [100, 450, 780, 1150, 1500]
    for left in lefts:
        canvas[top : top + side, left : left + side] = cv2.resize(
            photos.coffee()[:, 80:480], (side, side), interpolation=cv2.INTER_AREA
        )
    truth = np.array([[left, top, left + side, top + side] for left in lefts], float)
    [whole], [closer] = detector.candidates([canvas]), Detector(detail="far").candidates([canvas])
    np.testing.assert_array_equal(closer.xyxy[: len(whole)], whole.xyxy)
    assert (iou(truth, closer.xyxy[len(whole) :]).max(1) > 0.6).all()


def test_far_takes_any_shape():
    images = [np.zeros((*shape, 3), np.uint8) for shape in ((1, 1), (700, 16), (17, 900))]
    assert len(Detector(detail="far")(images)) == 3


def test_a_drive_gives_known_road_users_and_few_false_unknowns_in_one_look(fast, data):
    from ovow_perception.data import open_data
    from ovow_perception.evaluation import score

    frames = open_data(data / "nuscenes", split="all").frames[::17]
    result = score(frames, [fast(frame.read()) for frame in frames], fast.names, draws=0)
    assert result["classes"]["car"]["ap50"] > 0.3
    assert result["classes"]["unknown"]["recall"] > 0
    assert result["operating_point"]["false_unknown_per_frame"] < 0.6
