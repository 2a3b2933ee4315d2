"""The demo and the launch file, as users start them."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import cv2
import pytest

from ovow_perception.messages import from_message
from ovow_perception.ros.client import DETECTOR_NODE, raw_image, started
from ovow_perception.ros.isolation import private_domain

ROOT = Path(__file__).parents[2]
LAUNCH = ("ros2", "launch", "--noninteractive", "ovow", "detect.launch.py")


def demo(folder, source):
    command = [sys.executable, "-m", "ovow_perception.ros.demo", source]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_the_demo_prints_and_draws_and_overwrites_nothing(tmp_path, photo):
    (tmp_path / "my photos").mkdir()
    cv2.imwrite(str(tmp_path / "my photos" / "garage.jpg"), photo[..., ::-1])
    (tmp_path / "my photos" / "broken.jpg").write_text("no picture")
    cv2.imwrite(str(tmp_path / "my photos" / "lens-cap.png"), photo * 0)
    (tmp_path / "out" / "demo-1").mkdir(parents=True)
    done = demo(tmp_path, "my photos")
    assert done.returncode == 0, done.stderr
    assert re.search(r"garage.jpg\n  known:   \d motorcycle", done.stdout)
    assert "broken.jpg" in done.stderr
    assert "lens-cap.png\n  blind" in done.stdout
    assert min(tmp_path.glob("out/*/*")) == tmp_path / "out" / "demo-2" / "0000-garage.jpg"


@pytest.mark.parametrize("name", ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"])
def test_a_private_domain_takes_no_profile(name):
    with patch.dict(os.environ, {name: "open.xml"}), private_domain():
        assert name not in os.environ and os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"


def test_the_demo_names_a_missing_folder(tmp_path):
    done = demo(tmp_path, "nowhere")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "nowhere" in done.stderr


@pytest.fixture
def installed(probe, tmp_path):
    """An environment in which `ros2` finds this checkout as the package ovow."""
    if not shutil.which("ros2"):
        pytest.skip("launch_ros and the ros2 command come only with a sourced ROS")
    links = {
        "share/ament_index/resource_index/packages/ovow": ROOT / "resource" / "ovow",
        "lib/ovow/detector_node": DETECTOR_NODE,
        "python/ovow_perception": ROOT / "ovow_perception",
        "python/ovow_bags": ROOT / "rosbag_tools",
    }
    for name, target in links.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).symlink_to(target)
    for name in ("launch", "config"):
        shutil.copytree(ROOT / name, tmp_path / "share" / "ovow" / name)
    paths = {"AMENT_PREFIX_PATH": tmp_path, "PYTHONPATH": tmp_path / "python"}
    return os.environ | {
        name: f"{path}:{os.environ.get(name, '')}".rstrip(":") for name, path in paths.items()
    }


def test_launch_arguments_win_over_the_parameter_file(installed, tmp_path, camera, photo):
    file = tmp_path / "mine.yaml"
    file.write_text("/**:\n  ros__parameters:\n    cameras: [elsewhere]\n    classes: [motorcycle, bench]\n")
    arguments = ["cameras:=front/image_raw,back/image_raw/compressed", "min_score:=0", "namespace:=car"]
    with started(*LAUNCH, *arguments, f"params_file:={file}", env=installed) as launch:
        try:
            answer = camera("/car/front/image_raw", "/car/front/detections").ask(raw_image(photo))
        finally:
            launch.send_signal(signal.SIGINT)
            launch.wait(30)
    found = from_message(answer)
    assert found.score.min() < 0.01 and set(found.nearest) == {"motorcycle", "bench"}


@pytest.mark.parametrize(("typed", "meant"), [("camera", "cameras"), ("param_file", "params_file")])
def test_a_misspelt_launch_argument_is_named(installed, typed, meant):
    done = subprocess.run(
        [*LAUNCH, f"{typed}:=/a"], env=installed, capture_output=True, text=True, timeout=60
    )
    assert done.returncode and f"did you mean '{meant}'?" in done.stdout
