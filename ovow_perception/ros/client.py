"""Feeding a running detector node, as the demo, the tests and the benchmark do."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image

DETECTOR_NODE = Path(sys.executable).with_name("detector_node")


@contextmanager
def started(*command: str | Path, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """A process that ends with the block."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def spin_until(node: Node, done: Callable[[], object], timeout: float = float("inf")) -> bool:
    """False if `timeout` seconds pass first."""
    deadline = time.monotonic() + timeout
    while not done():
        if time.monotonic() > deadline:
            return False
        rclpy.spin_once(node, timeout_sec=0.05)
    return True


def raw_image(rgb: np.ndarray) -> Image:
    height, width, _ = rgb.shape
    image = Image(height=height, width=width, encoding="rgb8", step=3 * width)
    image.data.frombytes(rgb.tobytes())
    return image
