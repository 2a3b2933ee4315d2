"""What the node costs beside Detector's own time, how soon it answers, and its memory.

Usage: python benchmarks/node.py FOLDER_OF_JPEGS
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path
from statistics import median

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from vision_msgs.msg import Detection2DArray

from ovow_perception import Detector
from ovow_perception.frames.sources import image_files, read_image
from ovow_perception.ros.client import DETECTOR_NODE, raw_image, spin_until, started
from ovow_perception.ros.isolation import private_domain

sys.path.append(str(Path(__file__).parents[1] / "tests" / "ros"))
from node_client import jpeg_image


def start_ros(with_profile: bool) -> Node:
    """The profile is for this process alone."""
    if with_profile:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(
            Path(__file__).parents[1] / "config" / "fastdds.xml"
        )
    rclpy.init(args=[])
    probe = rclpy.create_node("benchmark")  # the first node reads the profile
    os.environ.pop("FASTRTPS_DEFAULT_PROFILES_FILE", None)
    return probe


def measure(label, topic, messages, frames, detector, hertz, policy=ReliabilityPolicy.RELIABLE):
    probe, answers, diagnostics = rclpy.create_node("camera"), [], []
    probe.create_subscription(Detection2DArray, "detections", answers.append, 100)
    probe.create_subscription(DiagnosticArray, "/diagnostics", diagnostics.append, 10)
    publisher = probe.create_publisher(type(messages[0]), topic, QoSProfile(depth=5, reliability=policy))

    def round_trip(message):
        """Seconds from before `publish` until the detections are back; None for a lost frame."""
        answers.clear()
        start = time.perf_counter()
        publisher.publish(message)
        return time.perf_counter() - start if spin_until(probe, lambda: answers, timeout=1) else None

    def reported(key):
        spin_until(probe, lambda: False, timeout=1.2)  # for the next report
        return next(float(item.value) for item in diagnostics[-1].status[0].values if item.key == key)

    launched = time.perf_counter()
    with started(DETECTOR_NODE, "--ros-args", "-p", f"cameras:={topic}", "--log-level", "warn") as node:
        if not spin_until(probe, publisher.get_subscription_count, timeout=60):
            raise SystemExit("the node did not start")
        if not any(round_trip(messages[0]) for _ in range(5)):
            print(f"{label:17} no frame arrives")
            probe.destroy_node()
            return
        first = time.perf_counter() - launched
        alone, through = [], []
        for rgb, message in zip(frames, messages, strict=True):  # in turn, so that both meet the same machine
            start = time.perf_counter()
            detector(rgb)
            alone.append(time.perf_counter() - start)
            through.append(round_trip(message))
        inside = reported("latency_p50_ms")
        before, start = reported("received"), time.perf_counter()
        for index, message in enumerate(messages):
            time.sleep(max(0, start + index / hertz - time.perf_counter()))
            publisher.publish(message)
        arrived = reported("received") - before
        peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{node.pid}/status").read_text())[0])
    probe.destroy_node()
    own, total = median(alone) * 1e3, median(filter(None, through)) * 1e3
    print(
        f"{label:17} Detector {own:.1f} ms, in the node {inside:.1f} ms ({inside / own - 1:+.1%}), "
        f"round trip {total:.1f} ms ({total / own - 1:+.1%}); "
        f"first detection {first:.2f} s; peak {peak_kb * 1024 / 1e9:.2f} GB; "
        f"{arrived:.0f} of {len(messages)} arrive at {hertz:g} Hz"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--frames", type=int, default=40)
    parser.add_argument("--hertz", type=float, default=12)
    parser.add_argument("--profile", action="store_true", help="give the camera config/fastdds.xml")
    args = parser.parse_args()
    files = image_files(args.folder)[: args.frames]
    frames, detector = [read_image(file) for file in files], Detector()
    detector(frames[0])  # fills the caches
    print(f"{len(frames)} frames of {frames[0].shape[1]}x{frames[0].shape[0]}; {detector.describe()}")
    raw, common = [raw_image(rgb) for rgb in frames], (frames, detector, args.hertz)
    with private_domain():
        _first_node = start_ros(args.profile)  # keeps the DDS participant alive
        measure("JPEG", "image_raw/compressed", [jpeg_image(file.read_bytes()) for file in files], *common)
        measure("rgb8", "image_raw", raw, *common)
        measure("rgb8, best effort", "image_raw", raw, *common, ReliabilityPolicy.BEST_EFFORT)


if __name__ == "__main__":
    main()
