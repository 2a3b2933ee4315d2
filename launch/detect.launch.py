"""ros2 launch ovow detect.launch.py cameras:=/cam_front/image_raw,/cam_back/image_raw/compressed"""

from ovow_perception.ros.launching import node_launch
from ovow_perception.ros.settings import NodeOptions


def generate_launch_description():
    return node_launch(__file__, "detector_node", NodeOptions, "detect.yaml")
