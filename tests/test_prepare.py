"""A prepared folder, used on another machine: moved, with an empty home, and with no connection allowed."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data

from ovow_perception import OvowError
from ovow_perception.backbones.text_cache import embed
from ovow_perception.backbones.weights import locate
from ovow_perception.cli.main import main
from ovow_perception.core import prepared
from ovow_perception.core.cache import cache_dir, cache_in

OFFLINE_OVOW = """
import os, sys
from ovow_perception.cli.main import main

def refuse(event, details):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("tried the network:", details, file=sys.stderr, flush=True)
        os._exit(3)

sys.addaudithook(refuse)
status = main(sys.argv[1:])
print("torch" in sys.modules)
sys.exit(status)
"""


def test_a_moved_folder_starts_offline_and_takes_new_classes_unchanged(detector, tmp_path, monkeypatch):
    def borrowing(backbone, phrases, templates):
        """The real vectors, from the other tests' cache."""
        with cache_in(shared):
            return embed(detector.backbone, phrases, templates)

    shared = cache_dir()
    monkeypatch.setattr(type(detector.backbone), "embed_text", borrowing)
    assert main(["prepare", "--out", str(tmp_path / "made")]) == 0
    moved = (tmp_path / "made").rename(tmp_path / "the vehicle")
    before = {path: path.stat().st_ctime_ns for path in moved.rglob("*")}
    assert not any(path.is_symlink() for path in before)
    photo = data.stereo_motorcycle()[0]
    cv2.imwrite(str(tmp_path / "a.png"), photo[..., ::-1])

    def detect(*options):
        command = [
            sys.executable,
            "-c",
            OFFLINE_OVOW,
            "detect",
            "a.png",
            "--out=found",
            "--overwrite",
            *options,
        ]
        environment = {"HOME": str(tmp_path / "home"), prepared.VARIABLE: str(moved)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        found = json.loads((tmp_path / "found" / "detections.jsonl").read_text())["detections"]
        return found, done.stdout.split()[-1] == "True"

    found, needed_torch = detect()
    assert np.allclose([one["box"] for one in found], detector(photo).xyxy, atol=2) and not needed_torch
    assert "red motorbike" in [one["label"] for one in detect("--classes=red motorbike")[0]]
    assert before == {path: path.stat().st_ctime_ns for path in moved.rglob("*")}

    content = moved / prepared.CONTENT  # as a release without the ground network made it
    shutil.rmtree(content / "weights" / "facebook")
    (content / prepared.MANIFEST).unlink()
    prepared.seal(content)
    assert detect("--detail=fast")[0]
    with pytest.raises(AssertionError, match=r"`ovow prepare --overwrite` again, or choose the detail fast"):
        detect()
    shutil.rmtree(moved)  # a gigabyte


@pytest.fixture
def content(tmp_path, monkeypatch):
    """A tiny prepared folder, in use."""
    folder = tmp_path / "vehicle" / prepared.CONTENT
    for name in "weights/maker/model/config.json", "text/a.sqlite":
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text("whole")
    prepared.seal(folder)
    monkeypatch.setenv(prepared.VARIABLE, str(folder.parent))
    monkeypatch.setenv("OVOW_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.mark.parametrize("harm", [os.unlink, lambda path: path.write_text("wh0le")])
def test_a_copy_that_has_been_damaged_since_the_last_start_is_refused(content, harm):
    assert (cache_dir() / "text" / "a.sqlite").read_text() == "whole"
    harm(content / "weights/maker/model/config.json")
    prepared.working_copy.cache_clear()
    with pytest.raises(OvowError, match=r"config\.json is missing or damaged"):
        cache_dir()


def test_weights_that_were_not_prepared_are_not_downloaded(content):
    assert locate("maker/model", ["config.json"]) == content / "weights/maker/model"
    with pytest.raises(OvowError, match="rules out downloads"):
        locate("maker/other", ["config.json"])


def test_a_wrong_folder_or_cache_is_named(content, monkeypatch):
    monkeypatch.setenv("OVOW_CACHE", str(content / prepared.MANIFEST))
    with pytest.raises(OvowError, match="set OVOW_CACHE"):
        cache_dir()
    monkeypatch.setenv(prepared.VARIABLE, str(content / "text"))
    with pytest.raises(OvowError, match="`ovow prepare` makes one"):
        cache_dir()


def test_nothing_is_replaced_unasked_or_by_a_failure(content, capsys):
    def refusal(*options):
        assert main(["prepare", "--out", str(content.parent), *options]) == 2
        assert (content / "text" / "a.sqlite").exists() and list(content.parent.iterdir()) == [content]
        return capsys.readouterr().err

    assert "--overwrite" in refusal()
    assert "reserved" in refusal("--overwrite", "--classes=unknown")
    (content / prepared.MANIFEST).unlink()
    assert "was not made by" in refusal("--overwrite")
