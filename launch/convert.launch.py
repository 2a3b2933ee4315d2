"""ros2 launch ovow convert.launch.py root:=/data/nuscenes out:=bags scenes:=scene-0061"""

from ovow_bags.settings import ConverterOptions
from ovow_perception.ros.launching import node_launch


def generate_launch_description():
    return node_launch(__file__, "converter_node", ConverterOptions, "convert.yaml")
