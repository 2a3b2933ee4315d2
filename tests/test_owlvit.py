import os
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from skimage import data as photos
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from ovow_perception import Detector, OvowError
from ovow_perception.backbones.graphs.int8 import Int8Linear
from ovow_perception.backbones.text_cache import embed
from ovow_perception.core.boxes import area, intersection, iou
from ovow_perception.deploy.peers import peers_of, tuned_square
from ovow_perception.runtimes import open_runtime, self_check
from ovow_perception.runtimes.torch import TorchRuntime


@pytest.fixture(scope="module")
def detector(fast):
    return fast


@pytest.fixture(scope="module")
def reference(detector):
    return TorchRuntime(detector.backbone)


def test_without_merging_the_graph_gives_the_librarys_own_result(detector):
    backbone, names = detector.backbone.unmerged(), ["person", "flag", "space shuttle"]
    pixels = backbone.prepare(photos.astronaut())
    ours = backbone.candidates([output[0] for output in TorchRuntime(backbone)(pixels[None])], 768, 768)

    processor = OwlViTProcessor.from_pretrained(backbone.folder)
    with torch.no_grad():
        inputs = processor(text=[[f"a {name}" for name in names]], images=pixels, return_tensors="pt")
        outputs = OwlViTForObjectDetection.from_pretrained(backbone.folder)(**inputs)
    [theirs] = processor.post_process_grounded_object_detection(outputs, -1, [(768, 768)])
    np.testing.assert_allclose(ours.xyxy, theirs["boxes"].clip(0, 768), atol=0.1)
    np.testing.assert_allclose(
        ours.logits(backbone.embed_text(names, ["a {}"])), outputs.logits[0], atol=0.01
    )


@pytest.mark.parametrize(
    ("size", "filled"),
    [((1, 1), (768, 768)), ((1600, 900), (768, 768)), ((3200, 900), (768, 384)), ((5, 4000), (2, 768))],
)
def test_a_frame_is_stretched_only_so_far_and_then_padded(detector, size, filled):
    pixels = detector.backbone.prepare(np.full((*size[::-1], 3), 77, np.uint8))
    assert pixels.shape == (768, 768, 3) and (pixels[: filled[1], : filled[0]] == 77).all()
    assert (pixels == 77).sum() == 3 * np.prod(filled)


@pytest.mark.parametrize("frame", [photos.coffee(), np.zeros((90, 160, 3), np.uint8)], ids=["photo", "black"])
def test_merging_drops_no_patch(detector, frame):
    [found] = detector.candidates([frame])
    assert len(found) == 255 and found.patches.min() >= 1 and found.patches.sum() == 576


def test_a_small_object_keeps_tokens_of_its_own_while_the_plain_ground_is_merged(detector):
    frame = np.full((900, 1600, 3), 150, np.uint8)
    frame[600:700, 1100:1250] = photos.coffee()[::4, ::4]
    [found] = detector.candidates([frame])
    on_it = intersection(found.cells, np.float32([[1100, 600, 1250, 700]]))[:, 0] > area(found.cells) / 2
    assert on_it.sum() >= 4 and found.patches[on_it].max() == 1


def test_int8_and_merging_find_what_the_published_network_finds(detector):
    ours = Detector(["person", "flag", "cat", "cup", "spoon", "motorcycle"])
    assert "int8" in ours.describe() and "int8" not in Detector(int8="never").describe()
    frames = [photos.astronaut(), photos.chelsea(), photos.coffee(), photos.stereo_motorcycle()[0]]
    for mine, theirs in zip(ours(frames), tuned_square(ours)(frames), strict=True):
        sure = theirs[(theirs.score > 0.6) & ~theirs.is_unknown]
        assert (
            len(sure)
            and ((iou(sure.xyxy, mine.xyxy) > 0.7) & (sure.label[:, None] == mine.label)).any(1).all()
        )


@pytest.mark.parametrize("seed", range(5))
def test_an_int8_layer_stays_near_its_float_one_despite_outlying_channels(seed):
    torch.manual_seed(seed)
    layer = torch.nn.Linear(64, 32).requires_grad_(False)
    x = (torch.randn(200, 64) + torch.randn(64)) * torch.randn(64).exp()
    ours = Int8Linear.between(layer, x.amin(0).clamp(max=0), x.amax(0).clamp(min=0))
    assert 0 < (ours(x) - layer(x)).std() < 0.03 * layer(x).std()


def test_it_runs_in_int8_with_nothing_newer_than_avx2(tmp_path):
    script = """
from ovow_perception.backbones import open_backbone
from ovow_perception.runtimes import openvino, self_check
openvino._weight_bits = lambda: 7
backbone = open_backbone(None, None)
print(self_check.disagreement(backbone, openvino.OpenVinoRuntime(openvino.ov.Core(), backbone, "f32", True)))
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "OVOW_CACHE": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "None\n"


def test_frames_side_by_side_give_the_results_of_frames_in_turn(detector, monkeypatch):
    frames = [photos.coffee(), photos.coffee()[::-1], photos.coffee()[:, ::-1]]
    in_turn = list(detector.candidates(frames))
    monkeypatch.setattr(detector.runtime, "batch_size", 2)
    for a, b in zip(in_turn, detector.candidates(frames), strict=True):
        np.testing.assert_allclose(a.embeddings, b.embeddings, atol=1e-5)


class Counting:
    identity, templates = "counting", None

    def __init__(self):
        self.asked = []

    def embed_text(self, phrases, templates):
        self.asked += phrases
        return np.array([[len(phrase), len(templates)] for phrase in phrases], np.float32)


def test_text_is_embedded_once_for_each_set_of_templates(tmp_path, monkeypatch):
    monkeypatch.setenv("OVOW_CACHE", str(tmp_path))
    backbone = Counting()
    embed(backbone, ["a", "bb"], ["{}"])
    assert embed(backbone, ["ccc", "a", "ccc"], ["{}"]).tolist() == [[3, 1], [1, 1], [3, 1]]
    assert embed(backbone, ["a"], ["{}", "a {}"]).tolist() == [[1, 2]]
    assert backbone.asked == ["a", "bb", "ccc", "a"]


class Spoilt:
    """The real runtime, with one output changed."""

    description = key = "spoilt"
    resident, batch_size = False, 1

    def __init__(self, runtime, index, change):
        self.runtime, self.index, self.change = runtime, index, change
        self.precision = runtime.precision

    def __call__(self, pixels):
        return [self.change(out) if i == self.index else out for i, out in enumerate(self.runtime(pixels))]


@pytest.fixture
def unchecked(reference, tmp_path, monkeypatch):
    monkeypatch.setattr(self_check, "cache_dir", lambda: tmp_path)
    monkeypatch.setattr("ovow_perception.runtimes.torch.TorchRuntime", lambda *_: reference)


@pytest.mark.parametrize(
    ("index", "change"), [(0, lambda x: x + 0.3), (1, lambda x: x * np.nan), (2, lambda x: x * 2)]
)
def test_the_self_check_catches_a_wrong_output(detector, unchecked, index, change):
    assert "against fp32" in self_check.disagreement(
        detector.backbone, Spoilt(detector.runtime, index, change)
    )


@pytest.mark.parametrize(
    ("error", "passing"), [(0.2, "int8 bf16 fp16 fp32"), (0.3, "int8 bf16 fp16"), (0.5, "int8"), (0.7, "")]
)
def test_a_logit_error_that_is_rounding_in_few_bits_fails_in_more(detector, error, passing):
    exact = [a[0] for a in detector.runtime(detector.backbone.prepare(self_check.scene(640, 360))[None])]
    offsets, embeddings, scale, shift, *rest = exact
    wrong = offsets, embeddings, scale, shift + error / scale, *rest
    check = partial(self_check.compare, detector.backbone, wrong, exact, 640, 360)
    assert [precision for precision in self_check.BOUNDS if not check(precision)] == passing.split()


def test_a_runtime_is_held_to_the_bounds_of_its_own_precision(detector, reference, unchecked):
    shifted = Spoilt(reference, 0, lambda x: x + 0.012)
    assert "box IoU" in self_check.disagreement(detector.backbone, shifted)
    shifted.precision = "int8"
    assert self_check.disagreement(detector.backbone, shifted) is None


def test_a_verdict_is_kept_until_its_bounds_change(unchecked, monkeypatch):
    assert self_check.remembered(("a",), "fp32", lambda: None) is None
    assert self_check.remembered(("a",), "fp32", lambda: "wrong") is None
    monkeypatch.setitem(self_check.BOUNDS, "fp32", self_check.Bounds(1, 1, 0, 1, 0))
    assert self_check.remembered(("a",), "fp32", lambda: "wrong") == "wrong"


def test_a_peer_that_falls_back_is_named_by_what_runs(detector, monkeypatch):
    fallen = SimpleNamespace(precision="fp32", resident=False)
    monkeypatch.setattr("ovow_perception.deploy.peers.open_runtime", lambda *_: fallen)
    monkeypatch.setattr("ovow_perception.deploy.peers.documented_usage", lambda _: None)
    assert list(peers_of(detector)) == ["tuned square graph, fp32", "transformers as documented, fp32"]


def test_a_runtime_that_disagrees_is_not_used(detector, reference, unchecked, monkeypatch, caplog):
    wrong = Spoilt(detector.runtime, 1, np.negative)
    monkeypatch.setattr("ovow_perception.runtimes.openvino.variants", lambda *_: [wrong])
    assert open_runtime(detector.backbone, "auto", "cpu") is reference
    assert "spoilt failed its self-check" in caplog.text
    with pytest.raises(OvowError, match="failed its self-check"):
        open_runtime(detector.backbone, "openvino", "cpu")
