"""What pip users get: a wheel, built from the source distribution."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"ovow_perception": "ovow_perception", "ovow_bags": "rosbag_tools", "ovow_config": "config"}
LEFT_BEHIND = shutil.ignore_patterns(
    ".*", "__pycache__", "*.egg-info", "build", "install", "log", "out", "dist"
)


def build(kind, source, out):
    code = f"from setuptools import build_meta; build_meta.build_{kind}({str(out)!r})"
    done = subprocess.run([sys.executable, "-c", code], cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return next(out.iterdir())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheel. An egg-info in the checkout would remember files that setup.py has forgotten."""
    folder = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=LEFT_BEHIND)
    subprocess.run(["tar", "-xf", build("sdist", source, folder / "sdist")], cwd=folder, check=True)
    with zipfile.ZipFile(build("wheel", next(folder.glob("ovow-*")), folder / "wheel")) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files(folder):
    return {
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if not name.startswith(".") and "__pycache__" not in parent and name != "COLCON_IGNORE"
    }


@pytest.mark.parametrize("package", PACKAGES)
def test_the_wheel_has_every_file_of_a_package(site, package):
    assert files(site / package) == files(ROOT / PACKAGES[package])


def test_the_wheel_has_what_ros_looks_for(site):
    [share] = site.glob("ovow-*.data/data/share")
    assert (share / "ament_index/resource_index/packages/ovow").is_file()
    assert files(share / "ovow" / "launch") == files(ROOT / "launch")
    assert {"detect.yaml", "convert.yaml", "replay.yaml"} <= set(map(str, files(share / "ovow" / "config")))


def test_launch_files_need_no_dependency(site):
    """`ros2 launch` reads them with the system's Python, which has none of ovow's."""
    code = "import ovow_bags.settings, ovow_perception.ros.settings"
    subprocess.run([sys.executable, "-S", "-E", "-c", code], cwd=site, check=True)
