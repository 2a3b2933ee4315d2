import numpy as np
import pytest
import torch
from skimage import data as photos
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from ovow_perception import OvowError
from ovow_perception.backbones.text_cache import embed
from ovow_perception.runtimes import open_runtime, self_check
from ovow_perception.runtimes.torch import TorchRuntime


@pytest.fixture(scope="module")
def reference(detector):
    return TorchRuntime(detector.backbone)


def test_a_square_frame_gives_the_librarys_own_result(detector, reference):
    backbone, names = detector.backbone, ["person", "flag", "space shuttle"]
    pixels = backbone.prepare(photos.astronaut())
    ours = backbone.candidates([output[0] for output in reference(pixels[None])], 768, 768)

    processor = OwlViTProcessor.from_pretrained(backbone.folder)
    with torch.no_grad():
        inputs = processor(text=[[f"a {name}" for name in names]], images=pixels, return_tensors="pt")
        outputs = OwlViTForObjectDetection.from_pretrained(backbone.folder)(**inputs)
    [theirs] = processor.post_process_grounded_object_detection(outputs, -1, [(768, 768)])
    np.testing.assert_allclose(ours.xyxy, theirs["boxes"].clip(0, 768), atol=0.1)
    np.testing.assert_allclose(
        ours.logits(backbone.embed_text(names, ["a {}"])), outputs.logits[0], atol=0.01
    )


def test_a_wide_frame_gets_a_rectangle_of_patches(detector):
    assert detector.backbone.prepare(np.zeros((900, 1600, 3), np.uint8)).shape == (14 * 32, 24 * 32, 3)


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


def test_a_runtime_that_disagrees_is_not_used(detector, reference, unchecked, monkeypatch, caplog):
    wrong = Spoilt(detector.runtime, 1, np.negative)
    monkeypatch.setattr("ovow_perception.runtimes.openvino.variants", lambda *_: [wrong])
    assert open_runtime(detector.backbone, "auto", "cpu") is reference
    assert "spoilt failed its self-check" in caplog.text
    with pytest.raises(OvowError, match="failed its self-check"):
        open_runtime(detector.backbone, "openvino", "cpu")
