"""Times `ovow detect`, Detector and the node on small and large inputs.

Usage: python benchmarks/sizes.py [PART...], where the parts are starts, frames, classes, images and cameras.
The frames are a photograph that scikit-image ships, enlarged and given a sensor's noise.
"""

import contextlib
import io
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from unittest import mock

import cv2
import numpy as np
from PIL import Image
from skimage import data

from ovow_perception import Detector, Pipeline  # noqa: F401  (before `frames` patches Detector)
from ovow_perception.cli.main import main as ovow
from ovow_perception.core.cache import cache_dir
from ovow_perception.frames.draw import to_jpeg

FRAMES = 12
COMMAND = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read()))
from ovow_perception.entry import ovow
sys.exit(ovow())
"""
WITHOUT_NETWORK = """
from ovow_perception.runtimes.openvino import OpenVinoRuntime as Runtime
def first(self, *inputs, real=Runtime.__call__):
    outputs = real(self, *inputs)
    Runtime.__call__ = lambda *_: outputs
    return outputs
Runtime.__call__ = first
"""
"""Every frame gets the first one's outputs."""


def photo(width, height):
    rgb = cv2.resize(data.stereo_motorcycle()[0], (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.add(rgb, np.random.default_rng(0).integers(0, 6, rgb.shape, np.uint8))


def copies(folder, rgb, suffix, count):
    folder.mkdir()
    Image.fromarray(rgb).save(first := folder / f"0{suffix}", quality=90, compress_level=3)
    for number in range(1, count):
        (folder / f"{number}{suffix}").symlink_to(first)
    return folder


def peak(status):
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
    return f"{kilobytes * 1024 / 1e9:.2f} GB"


def process(*arguments, before="", **environment):
    """The time and peak memory of an `ovow` command, from Python's start to its end."""
    command, start = [sys.executable, "-c", before + COMMAND, *map(str, arguments)], time.perf_counter()
    output = subprocess.check_output(command, text=True, env=os.environ | environment)
    return f"{time.perf_counter() - start:.2f} s, {peak(output)}"


def ms_a_frame(detector, rgb):
    def once():
        start = time.perf_counter()
        detector(rgb)
        return time.perf_counter() - start

    return f"{median(once() for _ in range(FRAMES)) * 1e3:.0f} ms"


def starts(work):
    detect = (
        "detect",
        copies(work / "one", photo(1920, 1080), ".jpg", 1),
        "--out",
        work / "out",
        "--overwrite",
        "--detail=fast",
    )
    print("ovow --help:", process("--help"))
    print("ovow doctor:", process("doctor"))
    for state in "empty", "warm":
        print(f"one image, {state} cache:", process(*detect, OVOW_CACHE=str(work / "cache")))


def frames(work):
    """The command's time for each frame, with its pictures and without its start."""
    detector = Detector(detail="fast")
    for size in (320, 240), (1920, 1080), (3840, 2160):
        rgb, name = photo(*size), "{}x{}".format(*size)
        inputs = {suffix: copies(work / (name + suffix), rgb, suffix, FRAMES) for suffix in (".jpg", ".png")}
        inputs[".mp4"] = work / f"{name}.mp4"
        video = cv2.VideoWriter(str(inputs[".mp4"]), cv2.VideoWriter.fourcc(*"mp4v"), 10, size)
        for number in range(FRAMES):
            video.write(np.roll(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), 4 * number, 1))
        video.release()
        row = [f"Detector {ms_a_frame(detector, rgb)}"]
        for suffix, path in inputs.items():
            shared = mock.patch("ovow_perception.detector.Detector", lambda **_: detector)
            with shared, contextlib.redirect_stdout(io.StringIO()):
                start = time.perf_counter()
                assert ovow(["detect", str(path), "--out", f"{path}.out"]) == 0
                row.append(f"{suffix} {(time.perf_counter() - start) / FRAMES * 1e3:.0f} ms")
        print(f"{name}: {', '.join(row)}")


def classes(work):
    """The names are new to the text cache, which has the vocabulary."""
    rgb, cache = photo(1920, 1080), work / "cache"
    Detector(detail="fast")
    shutil.copytree(cache_dir() / "text", cache / "text")
    for folder in "openvino", "checks", "hashes":
        (cache / folder).symlink_to(cache_dir() / folder)
    kinds = ["red", "green", "blue", "old", "new", "small", "large", "wet", "dusty", "broken", "wooden"]
    things = ["cart", "crate", "lamp", "sign", "tank", "drum", "pump", "gate", "hose", "pole", "sack"]
    names = (" ".join(words) for words in itertools.product(things, things, kinds))
    detect = (
        "detect",
        copies(work / "one", rgb, ".jpg", 1),
        "--out",
        work / "out",
        "--overwrite",
        "--detail=fast",
    )
    for count in 1, 80, 1203:
        (file := work / f"{count}.txt").write_text("\n".join(itertools.islice(names, count)))
        with mock.patch.dict(os.environ, OVOW_CACHE=str(cache)):
            cold, warm = (process(*detect, "--classes", file) for _ in range(2))
            took = ms_a_frame(Detector(file, detail="fast"), rgb)
            print(f"{count} classes: new {cold}; cached {warm}; Detector {took}")


def images(work):
    for count in 1, 1_000, 10_000:
        folder = copies(work / str(count), photo(320, 240), ".jpg", count)
        taken = process("detect", folder, "--out", f"{folder}.out", "--detail=fast", before=WITHOUT_NETWORK)
        print(f"{count} images, without the network: {taken}")


def cameras(_work):
    from node import jpeg_image, start_ros

    from ovow_perception.ros.client import raw_image
    from ovow_perception.ros.isolation import private_domain

    with private_domain():
        probe = start_ros(with_profile=True)
        for count, size in (1, (320, 240)), (1, (3840, 2160)), (12, (1280, 720)):
            rgb = photo(*size)
            for topic, message in ("jpeg/compressed", jpeg_image(to_jpeg(rgb))), ("rgb8", raw_image(rgb)):
                spaces = [f"/of{count}_{size[0]}_{topic[:4]}_{number}" for number in range(count)]
                print(f"{count} x {size[0]}x{size[1]} {topic[:4]}:", served(probe, spaces, topic, message))


def served(probe, spaces, topic, message, hertz=5, seconds=4):
    """The cameras fire in turn. A result's delay counts from before its frame is published."""
    import rclpy
    from node_client import ros_arguments
    from vision_msgs.msg import Detection2DArray

    from ovow_perception.ros.client import DETECTOR_NODE, spin_until, started

    topics, answers = [f"{space}/{topic}" for space in spaces], []

    def hear(answer):
        stamp = answer.header.stamp
        answers.append((answer.header.frame_id, time.time() - stamp.sec - stamp.nanosec / 1e9))

    def play(duration):
        start = time.monotonic()
        for turn in range(duration * hertz * len(topics)):
            due = start + turn / hertz / len(topics)
            while (early := due - time.monotonic()) > 0:
                rclpy.spin_once(probe, timeout_sec=early)
            publisher = publishers[turn % len(topics)]
            message.header.stamp, message.header.frame_id = probe.get_clock().now().to_msg(), publisher.topic
            publisher.publish(message)

    publishers = [probe.create_publisher(type(message), name, 1) for name in topics]
    listeners = [probe.create_subscription(Detection2DArray, f"{s}/detections", hear, 10) for s in spaces]
    with started(
        DETECTOR_NODE, *ros_arguments(f"cameras:={','.join(topics)}", "detail:=fast"), "--log-level", "warn"
    ) as node:
        if not spin_until(probe, lambda: all(each.get_subscription_count() for each in publishers), 60):
            raise SystemExit("the node did not start")
        play(1)
        spin_until(probe, lambda: False, 0.3)
        answers.clear()
        play(seconds)
        spin_until(probe, lambda: False, 0.3)
        memory = peak(Path(f"/proc/{node.pid}/status").read_text())
    for publisher, listener in zip(publishers, listeners, strict=True):
        probe.destroy_publisher(publisher)
        probe.destroy_subscription(listener)
    counts = Counter(dict.fromkeys(topics, 0))
    counts.update(camera for camera, _ in answers)
    delay = median(delay for _, delay in answers) * 1e3
    shares = f"{min(counts.values())} to {max(counts.values())} of each camera's {seconds * hertz} frames"
    return f"{shares}, after {delay:.0f} ms; {memory}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (starts, frames, classes, images, cameras)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
