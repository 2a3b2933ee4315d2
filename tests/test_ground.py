"""The ground network, the second look, and the score that joins them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as photos

from ovow_perception import Detector, Frame, OvowError, Pipeline
from ovow_perception.backbones.pretrained import load_network
from ovow_perception.core.boxes import iou
from ovow_perception.data import open_data
from ovow_perception.detector import views
from ovow_perception.evaluation import score
from ovow_perception.frames.sources import read_image
from ovow_perception.ground import graph, layout
from ovow_perception.ground.map import Sums, composed, far_end, regions
from ovow_perception.openworld.classes.memory import BACKGROUND, Memory
from ovow_perception.runtimes import self_check

sizes = st.tuples(st.integers(16, 9000), st.integers(16, 5000))


def ground_map(**painted):
    """100 x 200 cells of "other", with each kind painted over a slice."""
    kinds = np.full((100, 200), layout.OTHER)
    for name, cells in painted.items():
        kinds[cells] = layout.KINDS.index(name)
    return 255 * np.eye(len(layout.KINDS), dtype=np.uint8)[kinds]


@pytest.fixture(scope="module")
def street(data):
    return read_image(next((data / "streets").glob("n003-*.jpg")))


def test_the_encoder_is_transformers_dinov2(detector):
    pixels = torch.from_numpy(detector.ground.prepare(photos.astronaut()))[None]
    scaled = (pixels - torch.tensor(graph.PIXEL_MEAN)) / torch.tensor(graph.PIXEL_STD)
    network = load_network("Dinov2Model", detector.ground.folder / "model.safetensors")
    layers = network(scaled.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
    theirs = [torch.nn.functional.layer_norm(layers[n][:, 1:], [384], eps=1e-6) for n in graph.LAYERS]
    torch.testing.assert_close(
        detector.ground.graph().encoder(pixels), torch.cat(theirs, 2), atol=0.01, rtol=0.01
    )


def test_the_self_check_catches_a_wrong_map(detector):
    [[kinds]] = detector.ground_runtime(detector.ground.prepare(self_check.scene(640, 360))[None])
    assert self_check.compare(detector.ground, [kinds], [kinds], 640, 360, "fp32") is None
    assert "map error" in self_check.compare(detector.ground, [kinds[::-1]], [kinds], 640, 360, "int8")


@given(sizes, st.floats(0, 1), st.floats(0, 1))
def test_every_crop_lies_in_the_frame_and_the_map_covers_it(size, x, y):
    crops = [views.Crop(0, 0, *size), *views.tiles(size), views.far_crop(size, (x, y), 2.25)]
    assert all(0 <= c.left < c.right <= size[0] and 0 <= c.top < c.bottom <= size[1] for c in crops)
    ground = composed([np.full((7, 64, 144), 0.2, np.float32)] * len(crops), crops)
    assert (ground == 51).all() and ground.size <= 1600 * 400 * 7


def test_the_far_end_is_the_top_of_the_road_ahead():
    kinds = ground_map(road=np.s_[60:, 90:130], verge=np.s_[40:, :20]).transpose(2, 0, 1) / 255
    assert far_end(kinds) == pytest.approx((0.55, 0.6))
    assert far_end(ground_map(road=np.s_[60:, :40]).transpose(2, 0, 1) / 255) is None


def test_means_and_regions_are_in_the_frames_pixels():
    ground = ground_map(road=np.s_[50:], obstacle=np.s_[60:70, 20:30], barrier=np.s_[45:55, 100:180])
    means = Sums(ground, (2000, 1000)).mean(np.array([[200, 600, 400, 700], [-50, 2000, -40, 2010]]))
    assert means[0, [layout.ROAD, layout.OBSTACLE]].tolist() == [0.5, 0.5] and means[1, layout.ROAD] == 1
    found = regions(ground, (2000, 1000))
    obstacles, pieces = (found[found[:, 5] == kind, :4] for kind in (layout.OBSTACLE, layout.BARRIER))
    assert (iou(obstacles, np.array([[200, 600, 300, 700]])) > 0.8).all() and len(obstacles)
    assert (iou(pieces, np.array([[1000, 450, 1400, 550], [1400, 450, 1800, 550]])).diagonal() > 0.6).all()


def test_only_a_stream_looks_again_where_there_is_no_ground(detector):
    wall = photos.chelsea()
    lone, streamed = detector.candidates([wall, wall], (), [False, True])
    assert lone.no_ground and streamed.no_ground and (lone.view.max(), streamed.view.max()) == (0, 1)
    assert Pipeline(detector)([Frame(wall, stamp_ns=1)])[0].found.no_ground


def test_a_map_that_shows_nothing_hides_nothing(detector, fast):
    [seen] = detector.candidates([photos.coffee()])
    blank = replace(seen, ground=ground_map(), proposals=seen.proposals[:0])
    before = fast(photos.coffee())
    assert before.is_unknown.sum() > 1 and (iou(before.xyxy, detector.head(blank).xyxy).max(1) > 0.5).all()


def test_a_region_without_an_embedding_becomes_an_unknown_box(detector):
    [seen] = detector.candidates([self_check.scene(1000, 500)])
    ground = ground_map(road=np.s_[45:], barrier=np.s_[50:70, 60:140])
    found = detector.head(replace(seen, ground=ground, proposals=regions(ground, seen.size)))
    assert iou(found.xyxy[found.is_unknown], np.array([[300, 250, 700, 350]])).max() > 0.6
    memory = Memory.of(seen.embeddings, 0.8, BACKGROUND)  # of every box that the backbone drew
    forgetful = detector.using(replace(detector.classes, memory=memory))
    assert forgetful.head(replace(seen, ground=ground, proposals=regions(ground, seen.size))).is_unknown.any()


def test_a_box_that_a_review_has_named_is_not_lost_to_the_higher_threshold(detector):
    [seen] = detector.candidates([self_check.scene(1000, 500)])
    seen = replace(seen, ground=ground_map(road=np.s_[45:]), proposals=seen.proposals[:0])
    found, rows = detector.locate(seen, 0)
    row = np.flatnonzero(found.is_unknown)[0]
    odds = found.score[row] / (1 - found.score[row]) * 0.99
    least = 1 / (1 + 1 / (odds * (0.35 / 0.65) / (0.25 / 0.75))), odds / (1 + odds)  # as the defaults stand
    taught = detector.using(
        replace(detector.classes, memory=Memory.of(seen.embeddings[rows[[row]]], 0.999, 2))
    )
    named = taught.head(seen, least)
    assert found.xyxy[row].tolist() in named.xyxy[named.label == "bus"].tolist()


def test_each_threshold_holds_for_its_own_kind(detector):
    assert detector.min_unknown_score < detector.min_score
    assert detector.with_min_score(0.6).min_scores == (0.6, 0.6)
    assert detector.with_min_score(None, 0.1).min_scores == (detector.min_score, 0.1)
    [seen] = detector.candidates([photos.astronaut()])
    every = detector.head(seen, 0)
    for least in (0.02, 1), (1, 0.02):
        found = detector.with_min_score(*least).head(seen)
        assert len(found) and found.records() == every[every.passing(least)].records()
        assert (found.is_unknown == (least[0] == 1)).all()
    with pytest.raises(OvowError, match="min_unknown_score must be a number from 0 to 1"):
        Detector(min_unknown_score=25)


def test_a_small_thing_far_down_a_real_road_is_found_only_by_default(detector, fast, street):
    [seen] = detector.candidates([street])
    left, top, right, bottom = seen.crops[1]
    x, y = (left + right) // 2, top + (bottom - top) * 13 // 20
    frame = street.copy()
    frame[y : y + 20, x : x + 24] = cv2.resize(
        photos.coffee()[30:330, 130:470], (24, 20), interpolation=cv2.INTER_AREA
    )
    truth = np.array([[x, y, x + 24, y + 20]])
    overlaps = [iou(truth, (f := one(frame)).xyxy[f.is_unknown]).max(initial=0) for one in (detector, fast)]
    assert overlaps[0] > 0.5 > overlaps[1]


def test_real_lost_cargo_is_reported(detector, data):
    """A guard against a broken path. The shipped score saw these frames, so it is no measurement."""
    frames = open_data(data / "obstacles" / "lost-and-found").frames[::3]
    point = score(frames, [detector(f.read()) for f in frames], detector.names, draws=0)["operating_point"]
    assert point["unknown_recall"] > 0.6 and point["false_unknown_per_frame"] < 0.6


def test_a_very_wide_frame_keeps_what_its_halves_show(detector, data):
    frames = [read_image(path) for path in sorted((data / "nuscenes/samples/CAM_FRONT").iterdir())[-30::20]]
    apart = sum((~detector(frame).is_unknown).sum() for frame in frames)
    assert apart > 8 and (~detector(np.hstack(frames)).is_unknown).sum() >= 0.7 * apart
