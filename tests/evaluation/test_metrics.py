from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scoring_cases import found, frame, spot

from ovow_bags.errors import OvowError
from ovow_perception.evaluation import Matches, headline, score
from ovow_perception.evaluation.metrics import figures, resample, separation


def test_ap_takes_the_best_later_precision_and_a_duplicate_is_false():
    cars = frame(*[("car", spot(place)) for place in range(4)])
    # true, duplicate, nothing, true, true: precision 1, then 2/4 lifted to 3/5, then 3/5.
    boxes = found(*[("car", spot(place), 0.9 - rank / 10) for rank, place in enumerate([0, 0, 7, 1, 2])])
    assert headline([cars], [boxes], ["car"])["known_map50"] == approx((1 + 0.6 + 0.6) / 4)


@pytest.mark.parametrize(("right", "ap"), [(4, 0), (4.1, 1)])
def test_overlap_counts_the_end_pixel_and_must_exceed_a_half(right, ap):
    result = headline([frame(("car", [0, 0, 9, 9]))], [found(("car", [0, 0, right, 9], 0.9))], ["car"])
    assert result["known_map50"] == ap


def test_map_of_previous_and_current_classes_leaves_out_those_without_objects():
    labelled = frame(("car", spot(0)), ("bus", spot(1)), ("cat", spot(2)))
    boxes = found(("car", spot(0), 0.9), ("bus", spot(5), 0.9), ("bus", spot(1), 0.8), ("dog", spot(6), 0.5))
    result = headline([labelled], [boxes], ["car", "bus", "cat", "dog"], previous=["car"])
    assert [result[f"{part}_map50"] for part in ("previous", "current", "known")] == [1, 0.25, 0.5]


def test_unknown_figures():
    frames = [frame(*[("cone", spot(place)) for place in range(5)]), frame()]
    # true, false, true, false, false, true. Two frames allow two false boxes at 1 a frame, and none at 0.1.
    boxes = found(*[("unknown", spot(at), 0.9 - rank / 10) for rank, at in enumerate([0, 7, 1, 8, 9, 2])])
    result = headline(frames, [boxes, found()], ["car"])
    assert result["unknown_ap50"] == approx((1 + 2 / 3 + 3 / 6) / 5)
    assert (result["unknown_recall_at_0.1"], result["unknown_recall_at_1"]) == (0.2, 0.4)
    assert result["u_recall"] == 0.6


def test_no_threshold_separates_equal_scores():
    boxes = found(("unknown", spot(0), 0.5), ("unknown", spot(1), 0.5))
    result = headline([frame(("cone", spot(0)))], [boxes], ["car"])
    assert (result["unknown_recall_at_0.1"], result["unknown_recall_at_1"]) == (0, 1)


def test_wi_stops_at_recall_08_and_a_ose_counts_every_box():
    cars = [("car", spot(place)) for place in range(5)]
    labelled = frame(*cars, ("bus", spot(5)), ("cone", spot(9)))
    # Car reaches 0.8 at its fifth box, one of them on the cone. Bus is nearest at its second, with one.
    ranked = [("car", at) for at in (0, 9, 1, 2, 3, 9, 9, 4)] + [("bus", at) for at in (9, 5, 9)]
    boxes = found(*[(name, spot(at), 1 - rank / 20) for rank, (name, at) in enumerate(ranked)])
    result = headline([labelled], [boxes], ["car", "bus"])
    assert (result["wi"], result["a_ose"]) == (approx(2 / 7), 5)


CROWD, INSIDE = [0, 0, 400, 100], [10, 10, 30, 30]


@pytest.mark.parametrize(
    ("label", "box", "category", "region", "kind", "verdict"),
    [
        ("unknown", spot(0), "cone", spot(0), None, "true"),
        ("unknown", spot(0), "car", spot(0), None, "false"),
        ("unknown", spot(0), "cone", spot(0), "ignore", "neither"),
        ("unknown", spot(0), "car", spot(0), "ignore", "neither"),
        ("unknown", INSIDE, "cone", CROWD, "crowd", "neither"),
        ("unknown", INSIDE, "car", CROWD, "crowd", "false"),
        ("car", spot(0), "car", spot(0), "ignore", "neither"),
        ("car", spot(0), "cone", spot(0), "ignore", "false"),
        ("car", INSIDE, "car", CROWD, "crowd", "neither"),
        ("car", INSIDE, "car", CROWD, "ignore", "false"),
    ],
)
def test_verdicts(label, box, category, region, kind, verdict):
    labelled = frame((category, region), **({kind: [True]} if kind else {}))
    matches = Matches([labelled], [found((label, box, 0.9))], ["car"])
    assert (matches.true[0], matches.false[0]) == (verdict == "true", verdict == "false")
    assert not (kind and matches.on_unknown[0])


def test_a_hidden_object_does_not_excuse_an_unknown_box_on_the_known_one_in_front():
    labelled = frame(("car", spot(0)), ("cone", [0, 0, 50, 100]), ("car", [5, 0, 55, 50]), ignore=[0, 1, 1])
    assert Matches([labelled], [found(("unknown", spot(0), 0.9))], ["car"]).false[0]


def test_undefined_figures_are_none_and_a_silent_detector_scores_zero():
    empty = score([frame()], [found()], ["car"], draws=5)
    assert {empty[name] for name in [*empty["intervals"], "auroc", "fpr95"]} == {None}
    assert {*empty["intervals"].values(), *empty["coco"].values()} == {None}
    silent = score([frame(("car", spot(0)), ("cone", spot(1)))], [found()], ["car"], draws=5)
    assert [silent[name] for name in ("known_map50", "unknown_ap50", "u_recall", "a_ose")] == [0] * 4
    assert (silent["wi"], silent["operating_point"]["known_precision"]) == (None, None)


def test_an_object_has_the_ood_score_of_its_most_confident_box():
    labelled = frame(
        ("car", spot(0)), ("car", spot(1)), ("cone", spot(2)), ("cone", spot(3)), ("cone", spot(4))
    )
    boxes = found(
        ("car", spot(0), 0.9, 0.1),
        ("unknown", spot(1), 0.8, 0.6),
        ("car", spot(2), 0.7, 0.4),
        ("unknown", spot(3), 0.6, 0.9),
        ("unknown", spot(2), 0.5, 1.0),
    )
    result = score([labelled], [boxes], ["car"], min_score=0.6, draws=0)
    assert (result["auroc"], result["fpr95"]) == (0.75, 0.5)
    assert result["operating_point"] == {
        "min_score": 0.6,
        "min_unknown_score": 0.6,
        "known_precision": 0.5,
        "known_recall": 0.5,
        "false_known_per_frame": 1,
        "unknown_precision": 0.5,
        "unknown_recall": 1 / 3,
        "false_unknown_per_frame": 1,
    }
    expected = {"objects": 3, "recall": 2 / 3, "recall_at_min_score": 1 / 3}
    assert result["unknown_categories"]["cone"] == result["sizes"]["unknown"]["medium"] == expected


def test_fpr95_keeps_95_of_100_known_objects_and_ties_count_half():
    assert separation(np.arange(100.0), np.array([94.0, 94.5]))["fpr95"] == 0.5
    assert separation(np.ones(3), np.ones(2))["auroc"] == 0.5


def test_labels_and_previous_classes_must_be_known():
    with pytest.raises(OvowError, match="'bus', which is not among the known"):
        headline([frame()], [found(("bus", spot(0), 0.9))], ["car"])
    with pytest.raises(OvowError, match="previously known class 'bus'"):
        headline([frame()], [found()], ["car"], ["bus"])


def random_case(seed, count=6):
    random = np.random.default_rng(seed)
    frames = [
        frame(*[(random.choice(["car", "bus", "cone"]), spot(at)) for at in range(random.integers(5))])
        for _ in range(count)
    ]
    labels = ["car", "bus", "unknown"]
    detections = [
        found(*[(random.choice(labels), spot(random.integers(5)), random.random()) for _ in range(8)])
        for _ in range(count)
    ]
    return frames, detections


@given(st.integers(0, 10**6), st.lists(st.integers(0, 3), min_size=6, max_size=6).filter(any))
def test_a_weight_counts_as_copies_of_the_frame(seed, weight):
    frames, detections = random_case(seed)
    weighted = figures(Matches(frames, detections, ["car", "bus"]), ["car"], np.array(weight))
    rows = np.repeat(range(6), weight)
    copied = headline([frames[i] for i in rows], [detections[i] for i in rows], ["car", "bus"], ["car"])
    del weighted["wi"], copied["wi"]  # recall 0.8 can fall between two copies of one box
    assert weighted == approx(copied)


@given(st.integers(0, 10**6), st.sampled_from([1, 50, 1 << 18]))
def test_draws_taken_together_equal_draws_taken_alone(seed, cells):
    matches, random = Matches(*random_case(seed), ["car", "bus"]), np.random.default_rng(seed)
    with patch("ovow_perception.evaluation.metrics._CELLS", cells):
        together = resample(matches, ["car"], 7, seed)
    for draw in range(7):
        alone = figures(matches, ["car"], np.bincount(random.integers(6, size=6), minlength=6))
        np.testing.assert_allclose(
            [row[draw] for row in together.values()], np.array([*alone.values()], float)
        )


def test_the_interval_is_seeded_and_as_wide_as_the_binomial():
    frames = [frame(("cone", spot(0)))] * 100
    detections = [found(("unknown", spot(0), 0.9))] * 50 + [found()] * 50
    assert score(frames, detections, ["car"])["intervals"]["u_recall"] == approx([0.402, 0.598], abs=0.02)
    matches = Matches(frames, detections, ["car"])
    first, again, other = (resample(matches, draws=20, seed=seed)["u_recall"].tolist() for seed in (1, 1, 2))
    assert first == again != other
