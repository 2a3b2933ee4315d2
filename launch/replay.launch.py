"""ros2 launch ovow replay.launch.py bag:=bags/scene-0061 lock_step:=true

Plays a bag into the detector, and ends when either does. It takes the arguments of detect.launch.py too.
"""

from dataclasses import fields
from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource

from ovow_bags.settings import ReplayOptions
from ovow_perception.ros.launching import node_launch
from ovow_perception.ros.settings import NodeOptions


def generate_launch_description():
    detectors = [option.name for option in fields(NodeOptions)]
    replay = node_launch(__file__, "replay_node", ReplayOptions, "replay.yaml", others=detectors)
    detect = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detect.launch.py")))
    end = RegisterEventHandler(OnProcessExit(on_exit=[Shutdown()]))
    return LaunchDescription([end, *replay.entities, IncludeLaunchDescription(detect)])
