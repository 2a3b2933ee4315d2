"""Six cameras at 12 Hz, with calibration and TF: shares, waits, throughput beside Detector's, and Ctrl-C.

Usage: python benchmarks/overload.py NUSCENES_ROOT. The node and Detector take turns while the cameras run.
"""

import argparse
import itertools
import multiprocessing
import signal
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from vision_msgs.msg import Detection2DArray, Detection3DArray

from ovow_bags.encoder import TF_STATIC, Encoder
from ovow_bags.roots import open_dataset
from ovow_perception import Detector
from ovow_perception.frames.sources import read_image
from ovow_perception.ros.client import DETECTOR_NODE, spin_until, started
from ovow_perception.ros.interfaces import TYPES
from ovow_perception.ros.isolation import private_domain

sys.path.append(str(Path(__file__).parents[1] / "tests" / "ros"))
from node_client import call, parameter_change, ros_arguments

HERTZ = 12


def drive(root):
    return list(open_dataset(root).select()[-1])


def cameras(root, longest_gap):
    """Plays the key frames as if they came at 12 Hz, and subscribes like a planner."""
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    node, scene = rclpy.create_node("cameras"), open_dataset(root).select()[-1]
    encode, publishers, frames = Encoder(scene), {}, []
    for frame in scene:
        frames.append([])
        for topic, _, data in encode(frame):
            if topic.name not in publishers:
                qos = QoSProfile(depth=5, durability=1 if topic.latched else 2)
                publishers[topic.name] = node.create_publisher(TYPES[topic.type], topic.name, qos)
            if topic == TF_STATIC:
                publishers[topic.name].publish(bytes(data))
            elif "ground_truth" not in topic.name:
                frames[-1].append((topic.name, deserialize_message(bytes(data), TYPES[topic.type])))
    for camera in scene.calibrations:
        node.create_subscription(Detection2DArray, f"/{camera.lower()}/detections", print, 1)
    node.create_subscription(Detection3DArray, "/detector_node/detections_3d", print, 1)
    start, last = time.monotonic(), {}
    for index, messages in enumerate(itertools.cycle(frames)):
        time.sleep(max(0, start + index / HERTZ / len(scene.calibrations) - time.monotonic()))
        stamp = node.get_clock().now().to_msg()
        for topic, message in messages:
            (message.transforms[0] if topic == "/tf" else message).header.stamp = stamp
            publishers[topic].publish(message)
        now = time.monotonic()
        longest_gap.value, last[topic] = max(longest_gap.value, now - last.get(topic, now)), now


def rate_of(detector, images, seconds):
    start = time.monotonic()
    for count, image in enumerate(itertools.cycle(images), 1):
        detector(image)
        if (elapsed := time.monotonic() - start) > seconds:
            return count / elapsed
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=7)
    parser.add_argument("--priorities", default="/cam_front=1")
    args = parser.parse_args()
    frames, detector = drive(args.root), Detector()
    images = [read_image(frame.path) for frame in frames[::13]]
    topics = sorted({f"/{frame.camera.lower()}/image_raw/compressed" for frame in frames})
    rate_of(detector, images, 0.5)
    idle = rate_of(detector, images, args.seconds)

    spawn = multiprocessing.get_context("spawn")
    gap = spawn.Value("d", 0, lock=False)
    spawn.Process(target=cameras, args=(args.root, gap), daemon=True).start()
    rclpy.init(args=[])
    probe, reports = rclpy.create_node("benchmark"), []
    probe.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 10)

    def change(transition):
        request = ChangeState.Request(transition=Transition(id=transition))
        call(probe, ChangeState, "/detector_node/change_state", request)

    def column(report, key):
        return np.array([float(item.value) for s in report.status for item in s.values if item.key == key])

    parameters = ros_arguments(f"cameras:={','.join(topics)}", f"priorities:={args.priorities}")
    figures = defaultdict(list)
    with started(DETECTOR_NODE, *parameters, "--log-level", "warn") as node:
        spin_until(probe, lambda: reports and column(reports[-1], "processed").min() > 2)
        for _ in range(args.rounds):
            change(Transition.TRANSITION_DEACTIVATE)
            figures["alone"].append(rate_of(detector, images, args.seconds))
            change(Transition.TRANSITION_ACTIVATE)
            spin_until(probe, lambda: False, 1.5)
            reports.clear()
            gap.value = 0
            spin_until(probe, lambda: False, args.seconds + 1)
            first, last = (report.header.stamp for report in (reports[0], reports[-1]))
            figures["seconds"].append(last.sec - first.sec + (last.nanosec - first.nanosec) / 1e9)
            figures["frames"].append(column(reports[-1], "processed") - column(reports[0], "processed"))
            figures["wait"].append(max(column(report, "wait_max_ms").max() for report in reports[4:]))
            figures["latency"].append(np.median(column(reports[-1], "latency_p50_ms")))
            figures["gap"].append(gap.value * 1e3)
        start, unseen = time.monotonic(), f"car,pedestrian,crate {time.time_ns() % 10**6}"
        reports.clear()
        service = "/detector_node/set_parameters_atomically"
        result = call(probe, SetParametersAtomically, service, parameter_change(classes=unseen)).result
        took = time.monotonic() - start
        spin_until(probe, lambda: False, 1.5)
        slowest = max(column(report, "latency_p99_ms").max() for report in reports)
        print(f"new text taken: {result.successful}, after {took:.1f} s; latency up to {slowest:.0f} ms")
        start = time.monotonic()
        node.send_signal(signal.SIGINT)
        print(f"Ctrl-C: status {node.wait()} after {time.monotonic() - start:.2f} s")
    counts = np.sum(figures["frames"], 0)
    rate, alone = counts.sum() / sum(figures["seconds"]), np.mean(figures["alone"])
    print(f"frames of each camera: {dict(zip(topics, counts.astype(int).tolist(), strict=True))}")
    print(f"longest wait before inference, by round: {np.round(figures['wait'], 1)} ms")
    print(f"longest gap between a camera's frames:   {np.round(figures['gap'], 1)} ms")
    print(f"median latency {np.median(figures['latency']):.0f} ms")
    print(f"node {rate:.2f} Hz; Detector {alone:.2f} Hz beside the cameras ({rate / alone:.1%})")
    print(f"and {idle:.2f} Hz on an idle machine ({rate / idle:.1%})")


if __name__ == "__main__":
    with private_domain():
        main()
