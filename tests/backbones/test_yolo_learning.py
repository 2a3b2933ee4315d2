from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toy_data import write_coco

from ovow_perception import Detector
from ovow_perception.data import open_data
from ovow_perception.detector.cache import CandidateCache
from ovow_perception.evaluation import score
from ovow_perception.learning.learn import learn
from ovow_perception.learning.training_set import Example, TrainingSet
from ovow_perception.openworld.classes import class_file
from ovow_perception.openworld.classes.class_list import read_class_list


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    root = write_coco(tmp_path_factory.mktemp("toy") / "coco", 10, ("car", "truck"), copies=5)
    return open_data(root, "train").frames


@pytest.fixture(scope="module")
def before(options):
    return Detector(["car"], runtime="torch", device="cpu", **options("yolo-world"))


@pytest.fixture(scope="module")
def after(before, frames):
    return before.using(learn(before, frames))


def owel(vectors):
    from ovow_perception.learning.owel_yolo import YoloOwel

    return YoloOwel(vectors)


def test_learning_lowers_the_loss_and_overfits(before, after, frames):
    cache = CandidateCache(before)
    examples = list(TrainingSet(frames, cache, {"car": 0}, 1))
    losses, aps = [], []
    for detector in before, after:
        losses.append(owel(detector.classes.known).loss(examples).item())
        found = [detector.head(cache[frame], min_score=0) for frame in frames]
        aps.append(score(frames, found, detector.names, (), draws=0)["known_map50"])
    print(f"loss {losses}, AP50 {aps}")
    assert losses[1] < losses[0] / 2 and aps[0] < 0.3 and aps[1] > 0.75
    [mscal] = after.classes.mscal
    assert len(mscal.weight) == 3 and len({level.tobytes() for level in mscal.weight}) == 3


def test_a_second_task_leaves_the_first_bit_identical(after, frames, tmp_path, monkeypatch):
    monkeypatch.setattr("ovow_perception.learning.training.STEPS", (10, 10))
    class_file.write(after.classes, tmp_path / "first.safetensors")
    wider = after.adding(read_class_list("truck"))
    assert wider.candidates_key != after.candidates_key  # the neck sees one more prompt
    first, second = class_file.read(tmp_path / "first.safetensors"), learn(wider, frames)
    assert second.known[:1].tobytes() == first.known.tobytes()
    assert not np.allclose(second.known[1], wider.classes.known[1], atol=1e-3)
    assert len(second.mscal) == 2
    for name, array in asdict(first.mscal[0]).items():
        assert getattr(second.mscal[0], name).tobytes() == array.tobytes()


def test_the_loss_is_the_detectors_own(options, frames, monkeypatch):
    from ovow_perception.backbones.ultralytics import read_checkpoint, ultralytics

    monkeypatch.setattr("ovow_perception.backbones.graphs.common.KEPT", 4 * 20 * 21)  # every location
    detector = Detector(["car", "truck"], runtime="torch", device="cpu", **options("yolo-world"))
    # Objects keep clear of the edges, where ovow clips the boxes that the assigner sees.
    image = np.pad(frames[0].read(), [(32, 32), (0, 0), (0, 0)])
    xyxy, label = (
        np.array([[72, 40, 120, 88], [100, 36, 150, 90], [330, 40, 378, 88], [450, 60, 460, 70]]),
        np.array([0, 2, 2, 0]),
    )
    vectors = detector.backbone.guide[0]  # car, object, truck
    [found] = detector.candidates([image])
    example = Example(found, xyxy, label, np.zeros((len(found), 3), bool))

    network = read_checkpoint(detector.backbone.checkpoint)
    network.args, network.model[-1].nc = SimpleNamespace(box=1, cls=1, dfl=1), 3
    outputs = network.predict(
        torch.tensor(image).permute(2, 0, 1)[None] / 255, txt_feats=torch.tensor(vectors)[None]
    )
    boxes = ultralytics.utils.ops.xyxy2xywhn(torch.tensor(example.xyxy).float(), 640, 128)
    labels = {
        "batch_idx": torch.zeros(len(boxes)),
        "cls": torch.tensor(example.label).float(),
        "bboxes": boxes,
    }
    _, classification, _ = network.init_criterion()(outputs, labels)[0]
    assert owel(vectors).loss([example]).item() == pytest.approx(classification.item(), rel=1e-4)
