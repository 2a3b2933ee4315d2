"""One camera's topics, in and out."""

import time
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from ovow_bags.paths import camera_namespace

from ..detections import Detections
from ..errors import OvowError
from ..frames.draw import draw
from ..frames.encodings import compressed_to_rgb, image_to_rgb
from ..messages import to_message
from .health import WINDOW_S, Health
from .interfaces import TYPES
from .settings import NodeOptions, as_list

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


class Frame(NamedTuple):
    message: Any
    arrived: float


class Camera:
    def __init__(self, node: Node, name: str, output: str) -> None:
        self._node, self._name = node, name
        self.topic = _resolve(node, name, "cameras")
        if self.topic.endswith("/compressedDepth"):
            raise OvowError(f"cameras: {self.topic} carries depth images, not pictures")
        compressed = self.topic.endswith("/compressed")
        self._type, self.to_rgb = (
            (CompressedImage, compressed_to_rgb) if compressed else (Image, image_to_rgb)
        )
        namespace = output.rstrip("/") if output else camera_namespace(self.topic)
        self.output = _resolve(node, f"{namespace}/detections", "outputs")
        self._detections = node.create_publisher(Detection2DArray, f"{namespace}/detections", 10)
        self._pictures = node.create_publisher(
            CompressedImage, f"{namespace}/detections_image/compressed", 10
        )
        self._subscription: Any = None
        self._explain_at = time.monotonic() + WINDOW_S
        self.health = Health()

    def listen(self, reliability: str, deliver: Callable[["Camera", Frame], bool]) -> None:
        """Subscribe, or subscribe anew if the publishers now call for the other reliability.

        A raw frame is many fragments, and best effort loses the whole frame with any one of them. So `auto`
        is reliable unless some publisher is not.
        """
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self._explain_silence(publishers)
        if reliability == "auto":
            offered = {publisher.qos_profile.reliability for publisher in publishers}
            reliability = "best_effort" if ReliabilityPolicy.BEST_EFFORT in offered else "reliable"
            events = SubscriptionEventCallbacks(use_default_callbacks=False)  # a mismatch is mended here
        else:
            events = None
        policy = ReliabilityPolicy[reliability.upper()]
        if self._subscription is not None:
            if not publishers or self._subscription.qos_profile.reliability == policy:
                return
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._node.create_subscription(
            self._type,
            self._name,
            lambda message: self.health.received(deliver(self, Frame(message, time.monotonic()))),
            QoSProfile(depth=1, reliability=policy),
            event_callbacks=events,
        )

    def _explain_silence(self, publishers: list[Any]) -> None:
        """Says, once, why a topic that has publishers gives no frames."""
        now = time.monotonic()
        if not publishers or self.health.counts["received"]:
            self._explain_at = now + WINDOW_S
        elif now > self._explain_at:
            self._explain_at = float("inf")
            publisher, expected = publishers[0], f"sensor_msgs/msg/{self._type.__name__}"
            if publisher.topic_type != expected:
                why = f"it carries {publisher.topic_type}, but its name calls for {expected}: remap it"
            elif publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
                why = (
                    "best effort can lose every large frame: make the publisher reliable, or start it with "
                    f"FASTRTPS_DEFAULT_PROFILES_FILE={files('ovow_config') / 'fastdds.xml'}"
                )
            else:
                why = "its publisher is silent"
            self._node.get_logger().warning(f"{self.topic}: no frame has arrived: {why}")

    def publish(self, frame: Frame, rgb: np.ndarray, found: Detections) -> None:
        header = frame.message.header
        self._detections.publish(to_message(TYPES, header, found))
        self.health.processed(frame.arrived)
        if self._pictures.get_subscription_count():
            picture = CompressedImage(header=header, format="bgr8; jpeg compressed bgr8")
            picture.data.frombytes(simplejpeg.encode_jpeg(draw(rgb, found)))
            self._pictures.publish(picture)


def open_cameras(node: Node, options: NodeOptions) -> list[Camera]:
    """The cameras that the parameters name, not yet listening."""
    names = [name for name in as_list(options.cameras) if name]
    outputs = as_list(options.outputs) or [""] * len(names)
    if not names:
        raise OvowError("cameras names no topic")
    if len(outputs) != len(names):
        raise OvowError(
            f"outputs needs one namespace for each of the {len(names)} cameras, not {len(outputs)}"
        )
    cameras: dict[str, Camera] = {}
    for name, output in zip(names, outputs, strict=True):
        camera = Camera(node, name, output)
        other = cameras.setdefault(camera.output, camera)
        if other is not camera:
            raise OvowError(
                f"{other.topic} and {camera.topic} would share {camera.output}: "
                "give each a namespace, as in outputs:=/left,/right"
            )
    return list(cameras.values())


def _resolve(node: Node, name: str, parameter: str) -> str:
    """The full name of a topic, after remapping."""
    try:
        return node.resolve_topic_name(name)
    except RuntimeError:
        raise OvowError(f"{parameter}: {name!r} is not a valid topic name") from None
