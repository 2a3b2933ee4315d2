"""Finding, fetching and refusing weights."""

import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import huggingface_hub as hub
import numpy as np
import pytest
import torch
from PIL import Image

from ovow_perception import Detector, OvowError
from ovow_perception.backbones import grounding_dino, open_backbone, owlv2, owlvit, yolo_world
from ovow_perception.backbones.weights import REVISIONS, locate


@pytest.fixture
def checkpoint(options):
    return Path(options("yolo-world")["weights"])


def test_a_published_name_is_downloaded_once(checkpoint, tmp_path, monkeypatch):
    (tmp_path / "yolov8s-worldv2.pt").symlink_to(checkpoint)
    monkeypatch.setenv("OVOW_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache" / "weights").mkdir(parents=True)
    (tmp_path / "cache" / "weights" / "clip").symlink_to(checkpoint.parent / "clip")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        monkeypatch.setattr(yolo_world, "RELEASE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        fetched = open_backbone("yolo-world", None)
        with pytest.raises(OvowError, match=r"could not be downloaded.*404"):
            open_backbone("yolo-world", "yolov8x-worldv2")
        server.shutdown()
    assert fetched.identity == open_backbone("yolo-world", "YOLOv8s-worldv2.pt").identity
    assert fetched.identity == open_backbone("yolo-world", str(checkpoint.parent)).identity
    assert sorted(path.name for path in fetched.folder.iterdir()) == ["clip", "yolov8s-worldv2.pt"]


@pytest.mark.parametrize(
    "name", [*(module.DEFAULT_WEIGHTS for module in (owlvit, owlv2, grounding_dino)), yolo_world.TEXT_ENCODER]
)
def test_a_new_upload_replaces_a_default_model_only_where_nothing_else_can_be_had(
    name, tmp_path, monkeypatch
):
    repository = tmp_path / f"models--{name.replace('/', '--')}"

    def download(_, revision, **settings):
        (folder := repository / "snapshots" / (revision or "newer")).mkdir(parents=True)
        (folder / "config.json").touch()
        return folder

    def offline(*_, **settings):
        raise ConnectionError("no network")

    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    newer = download(name, None)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(newer.name)
    pinned = newer.with_name(REVISIONS[name.lower()])
    for client, expected in (offline, newer), (download, pinned), (offline, pinned):
        monkeypatch.setattr(hub, "snapshot_download", client)
        assert locate(name, ["config.json"]) == expected


class Call:
    """Pickles as a call."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_a_checkpoint_runs_no_code(checkpoint, tmp_path):
    from ovow_perception.backbones.ultralytics import read_checkpoint, ultralytics

    mark = tmp_path / "mark"
    source = f"open({str(mark)!r}, 'w')"
    layout = {"activation": source, "nc": 1, "backbone": [], "head": []}  # which the constructor evaluates
    for call in Call(os.mkdir, str(mark)), Call(eval, source), Call(ultralytics.nn.tasks.WorldModel, layout):
        torch.save({"model": call}, tmp_path / "bad.pt")
        with pytest.raises(OvowError, match=r"bad\.pt is"):
            read_checkpoint(tmp_path / "bad.pt")
        assert not mark.exists()


def test_wrong_files_are_named(checkpoint, options, tmp_path):
    (tmp_path / "clip").symlink_to(checkpoint.parent / "clip")
    (tmp_path / "cut.pt").write_bytes(checkpoint.read_bytes()[:100_000])
    torch.save({"state_dict": {}}, tmp_path / "other.pt")
    for backbone, weights, message in [
        ("yolo-world", tmp_path / "cut.pt", "damaged"),
        ("yolo-world", tmp_path / "other.pt", "not a YOLO-World checkpoint"),
        ("yolo-world", tmp_path, "holds 2 .pt files"),
        ("yolo-world", "yolov8q", "neither a .pt file nor a published"),
        ("owlvit", options("owlv2")["weights"], "of the type owlv2, not owlvit"),
        ("grounding-dino", options("owlv2")["weights"], "has no .*vocab.txt"),
    ]:
        with pytest.raises(OvowError, match=message):
            Detector(backbone=backbone, weights=str(weights))


def test_ultralytics_is_kept_offline_and_leaves_other_libraries_alone(checkpoint):
    from ovow_perception.backbones.ultralytics import ultralytics

    assert not ultralytics.utils.ONLINE and not ultralytics.utils.AUTOINSTALL
    assert (Image.open.__module__, torch.save.__module__) == ("PIL.Image", "torch.serialization")
    assert np.get_printoptions()["formatter"] is None and "KINETO_LOG_LEVEL" not in os.environ


def test_without_ultralytics_the_remedy_is_named(monkeypatch):
    monkeypatch.setattr(yolo_world, "find_spec", lambda _: None)
    with pytest.raises(OvowError, match="make yolo-world"):
        Detector(backbone="yolo-world")
