"""A planner's side of the detector node, with stock messages only: how far is the way ahead free?"""

import contextlib
import math

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from vision_msgs.msg import Detection3DArray

HALF_WIDTH_M = 1.2
PATIENCE_S = 2.0


class Planner(Node):
    def __init__(self):
        super().__init__("planner")
        self.objects, self.faults = None, ["no word from perception"]
        self.create_subscription(Detection3DArray, "detector_node/detections_3d", self.on_objects, 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, 10)
        self.create_timer(0.5, self.plan)

    def on_objects(self, message):
        self.objects = message

    def on_diagnostics(self, message):
        if cameras := [status for status in message.status if "detector_node: " in status.name]:
            self.faults = [status.message for status in cameras if status.level == DiagnosticStatus.ERROR]

    def plan(self):
        # Silence is never a free road.
        stamp = self.objects.header.stamp if self.objects else None
        age = (
            self.get_clock().now().nanoseconds / 1e9 - stamp.sec - stamp.nanosec / 1e9 if stamp else math.inf
        )
        if self.faults or age > PATIENCE_S:
            self.get_logger().warning(f"stop: {'; '.join(self.faults) or 'no recent objects'}")
            return
        in_the_way = []
        for detection in self.objects.detections:  # an unknown object is an obstacle like any other
            verdict, centre, size = detection.results[0], detection.bbox.center.position, detection.bbox.size
            sigma_x, sigma_y = (math.sqrt(verdict.pose.covariance[index]) for index in (0, 7))
            radius = math.hypot(size.x, size.y) / 2
            if centre.x > 0 and abs(centre.y) < HALF_WIDTH_M + radius + 2 * sigma_y:
                gap = max(0.0, centre.x - radius - 2 * sigma_x)
                in_the_way.append((gap, f"{verdict.hypothesis.class_id} {detection.id}"))
        gap, what = min(in_the_way, default=(math.inf, "nothing"))
        self.get_logger().info(f"free for {gap:.1f} m, then {what}")


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(Planner())
