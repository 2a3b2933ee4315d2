"""Every backbone through the detector and the commands."""

import json
import subprocess
import sys

import numpy as np
import pytest
from skimage import data as photos
from toy_data import write_coco

from ovow_perception import Detector, OvowError
from ovow_perception.cli.main import main
from ovow_perception.openworld.classes.class_list import read_class_list

BACKBONES = ["owlv2", "grounding-dino", "yolo-world"]
every_backbone = pytest.mark.parametrize("kind", BACKBONES)


@every_backbone
def test_owlvits_constants_are_not_applied(kind, options, caplog):
    detector = Detector(["car"], runtime="torch", **options(kind))
    assert (detector.classes.method, detector.min_score) == ("base", 0.1 if kind == "owlv2" else 0.25)
    assert "not tuned" in caplog.text and "using base" in caplog.text
    with pytest.raises(OvowError, match="best is not tuned for"):
        Detector(method="best", **options(kind))


@every_backbone
def test_any_size_runs(kind, opened):
    for shape in (1, 1), (1, 5000), (3001, 2), (33, 31):
        [found] = opened(kind).candidates([np.zeros((*shape, 3), np.uint8)])
        assert (found.xyxy >= 0).all() and (found.xyxy <= shape[::-1] * 2).all()
        assert np.isfinite(opened(kind).head(found, 0).score).all()


@every_backbone
def test_a_batch_gives_what_single_frames_give(kind, opened):
    backbone, runtime = opened(kind).backbone, opened(kind).runtime
    pixels = np.stack([backbone.prepare(image[:150, :400]) for image in (photos.coffee(), photos.chelsea())])
    together, alone = runtime(pixels, *backbone.guide), runtime(pixels[1:], *backbone.guide)
    for ours, theirs in zip(together, alone, strict=True):
        np.testing.assert_allclose(np.sort(ours[1], 0), np.sort(theirs[0], 0), atol=2e-3)


@every_backbone
def test_the_cache_key_changes_exactly_when_the_candidates_do(kind, opened):
    detector = opened(kind)
    wider = detector.adding(read_class_list("stroller"))
    first, second = (next(one.candidates([photos.chelsea()])).embeddings for one in (detector, wider))
    assert (
        np.array_equal(first, second)
        == (wider.candidates_key == detector.candidates_key)
        == (kind == "owlv2")
    )
    assert wider.runtime is detector.runtime
    if kind != "owlv2":
        assert set(wider.backbone.prompts) == {*wider.names, "object"}


def test_grounding_dino_refuses_what_it_would_cut(options):
    names = [f"a{index:02}" for index in range(61)]  # 4 tokens each; "object", [CLS] and [SEP] take 9
    backbone = Detector([*names, "ab"], runtime="torch", **options("grounding-dino")).backbone
    assert len(backbone.guide[0]) == 256
    with pytest.raises(OvowError, match="reads 256 word pieces, and these 63 prompts have 257"):
        Detector([*names, "abc"], **options("grounding-dino"))


@every_backbone
def test_learn_evaluate_detect_and_benchmark(kind, options, tmp_path, monkeypatch):
    monkeypatch.setattr("ovow_perception.learning.training.STEPS", (2, 2))
    tasks = [{"car": "car", "truck": "truck"}, {"banana": "banana"}]
    monkeypatch.setattr("ovow_bags.tasks.load_tasks", lambda _: tasks)
    root, learned = write_coco(tmp_path / "coco", 2), tmp_path / "learned.safetensors"
    chosen = [f"--{name}={value}" for name, value in options(kind).items()]

    def run(*arguments):
        assert main([*map(str, arguments), "--runtime=torch"]) == 0

    run("learn", root, "--add", "car,truck", "--out", learned, *chosen)
    run("evaluate", root, "--classes", learned, "--out", tmp_path / "scored")
    assert "known_map50" in (tmp_path / "scored" / "metrics.json").read_text()
    run(
        "detect",
        root / "train2017" / "0.png",
        "--classes",
        learned,
        "--min-score=0",
        "--detail=far",
        "--out",
        tmp_path / "found",
    )
    found = json.loads((tmp_path / "found" / "detections.jsonl").read_text())["detections"]
    assert found and {one["nearest"] for one in found} <= {"car", "truck"}
    run("benchmark", "s-owodb", root, "--out", tmp_path / "table", *chosen)
    rows = json.loads((tmp_path / "table" / "metrics.json").read_text())["rows"]
    assert {(2, "full"), (1, "base")} <= {(row["task"], row["method"]) for row in rows}


WATCHED = """
import json, sys
used = []
EVENTS = ("socket.connect", "socket.getaddr", "socket.gethostby", "socket.send", "urllib", "os.system")
sys.addaudithook(lambda event, _: event.startswith(EVENTS) and used.append(event))
import numpy, ovow_perception
for options in json.loads(sys.argv[1]):
    ovow_perception.Detector(["car"], device="cpu", **options)(numpy.zeros((90, 160, 3), "uint8"))
print(json.dumps(used + [name for name in ("torch", "openvino_telemetry") if sys.modules.get(name)]))
"""


def test_no_backbone_opens_a_connection_and_none_needs_torch_once_warm(options, tmp_path, monkeypatch):
    monkeypatch.setenv("OVOW_CACHE", str(tmp_path))
    command = [sys.executable, "-c", WATCHED, json.dumps([options(kind) for kind in BACKBONES])]
    assert json.loads(subprocess.check_output(command)) == ["torch"]  # embeds, exports and checks
    assert json.loads(subprocess.check_output(command)) == []
