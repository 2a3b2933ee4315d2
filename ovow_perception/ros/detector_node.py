"""Camera topics in, known and unknown detections out."""

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass

from ..detections import UNKNOWN
from ..detector import Detector
from ..errors import FrameError
from .camera import Camera, Frame, open_cameras
from .inbox import Inbox
from .parameters import declare
from .running import run, spinning
from .settings import NodeOptions


class DetectorNode(Node):
    """Callbacks only file each frame in the inbox. `serve` does the work, with one model for all cameras."""

    def __init__(self) -> None:
        super().__init__("detector_node")
        self._options = declare(self, NodeOptions)
        self._cameras = open_cameras(self, self._options)
        self._detector = Detector(**self._options.detector_options())
        self._inbox: Inbox[Camera, Frame] = Inbox()

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._labels = self.create_publisher(LabelInfo, "~/labels", latched)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._publish_labels()
        self._listen()
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # runs while simulated time stands still
        self.create_timer(0.25, self._listen, clock=steady)
        self.create_timer(1.0, self._publish_diagnostics, clock=steady)

        self.get_logger().info(self._detector.describe())
        for camera in self._cameras:
            self.get_logger().info(f"{camera.topic} -> {camera.output}")

    def serve(self) -> None:
        with spinning(self):
            while True:
                self._process(*self._inbox.take())

    def _process(self, camera: Camera, frame: Frame) -> None:
        try:
            rgb = camera.to_rgb(frame.message)
            camera.publish(frame, rgb, self._detector(rgb))
        except FrameError as error:
            if camera.health.bad(f"bad frame: {error}"):
                self.get_logger().warning(f"{camera.topic}: skipped a bad frame: {error}")
        except Exception as error:  # nothing is published: an empty array would say that the road is clear
            if camera.health.failed(f"detection failed: {error!r}"):
                self.get_logger().error(f"{camera.topic}: detection failed: {error!r}")

    def _listen(self) -> None:
        for camera in self._cameras:
            camera.listen(self._options.reliability, self._inbox.put)

    def _publish_labels(self) -> None:
        names = (*self._detector.names, UNKNOWN)
        classes = [VisionClass(class_id=index, class_name=name) for index, name in enumerate(names)]
        threshold = float(self._detector.min_score)
        self._labels.publish(LabelInfo(header=self._header(), class_map=classes, threshold=threshold))

    def _publish_diagnostics(self) -> None:
        statuses = [
            camera.health.status(f"{self.get_name()}: {camera.topic}", camera.topic)
            for camera in self._cameras
        ]
        self._diagnostics.publish(DiagnosticArray(header=self._header(), status=statuses))

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg())


def main() -> int:
    return run(lambda: DetectorNode().serve())
