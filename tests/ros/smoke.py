"""python tests/ros/smoke.py COMMAND...

Starts a detector node with any command, such as `ros2 launch ovow detect.launch.py`. It fails unless the node
finds the motorcycle in a photograph, and finds it again under a new name once its classes have changed.
"""

import signal
import sys
import time

import rclpy
from node_client import call, parameter_change
from rcl_interfaces.srv import SetParametersAtomically
from sensor_msgs.msg import Image
from skimage import data
from vision_msgs.msg import Detection2DArray

from ovow_perception.messages import from_message
from ovow_perception.ros.client import raw_image, spin_until, started
from ovow_perception.ros.isolation import private_domain

PATIENCE_S = 600
"""A first start downloads the weights."""


def check(node, process):
    photo, seen = raw_image(data.stereo_motorcycle()[0][::2, ::2]), set()
    camera = node.create_publisher(Image, "image_raw", 1)
    node.create_subscription(Detection2DArray, "detections", lambda m: seen.update(from_message(m).label), 10)

    def find(name):
        start = time.monotonic()
        while not spin_until(node, lambda: name in seen, 0.25):
            if process.poll() is not None or time.monotonic() > start + PATIENCE_S:
                sys.exit(f"no {name} was found")
            photo.header.stamp = node.get_clock().now().to_msg()
            camera.publish(photo)
        print(f"found a {name} after {time.monotonic() - start:.1f} s", flush=True)

    find("motorcycle")
    change = parameter_change(classes="red motorbike,bench")
    result = call(node, SetParametersAtomically, "detector_node/set_parameters_atomically", change).result
    if not result.successful:
        sys.exit(result.reason)
    find("red motorbike")


if __name__ == "__main__":
    with private_domain(), started(*sys.argv[1:]) as process:
        rclpy.init(args=[])
        try:
            check(rclpy.create_node("smoke"), process)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(30)
