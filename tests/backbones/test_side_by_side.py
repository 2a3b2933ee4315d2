import numpy as np
from skimage import data as photos

from ovow_perception import Detector
from ovow_perception.data import LabelledFrame
from ovow_perception.evaluation.robustness.store import unpacked
from ovow_perception.evaluation.robustness.study import examine


def test_a_prompted_backbone_is_asked_again_for_a_frames_own_classes(options, opened):
    image, backbones = photos.astronaut()[:96], [opened("owlv2"), opened("yolo-world")]
    frame = LabelledFrame.of("a", [[0, 0, 9, 9]], ["person"], width=512, height=96, key="a", load=image.copy)
    results = examine(backbones, frame, image)
    for kind, detector, result in zip(["owlv2", "yolo-world"], backbones, results, strict=True):
        alone = Detector(["person"], runtime="torch", device="cpu", min_score=0, **options(kind))
        np.testing.assert_allclose(unpacked(result, 1, detector.names).score, alone(image).score, rtol=1e-3)
