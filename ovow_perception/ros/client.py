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
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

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


def jpeg_image(data: bytes) -> CompressedImage:
    image = CompressedImage(format="jpeg")
    image.data.frombytes(data)
    return image


def ros_arguments(*parameters: str) -> list[str]:
    return ["--ros-args", *(word for parameter in parameters for word in ("-p", parameter))]


def call(node: Node, kind: Any, service: str, request: Any, timeout: float = 120) -> Any:
    """The response. It is asked for again if it does not come: DDS loses one that it has no route for yet."""
    client = node.create_client(kind, service)
    asked: list[Any] = []  # a slow service may yet answer an earlier request
    try:
        for _ in range(4):
            if spin_until(node, client.service_is_ready, timeout / 4):
                asked.append(client.call_async(request))
                if spin_until(node, lambda: any(future.done() for future in asked), timeout / 4):
                    return next(future for future in asked if future.done()).result()
        raise TimeoutError(f"{service} does not answer")
    finally:
        node.destroy_client(client)


def parameter_change(**values: Any) -> SetParametersAtomically.Request:
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return SetParametersAtomically.Request(parameters=parameters)
