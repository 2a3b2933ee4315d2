"""Thin ROS 2 nodes: the only package that imports rclpy."""

import os
import sys
from pathlib import Path

# The ROS wheels live in this Python's own environment, and have no setup.bash to say so.
if Path(sys.prefix, "share", "rclpy").is_dir():
    _prefixes = filter(None, [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix])
    os.environ["AMENT_PREFIX_PATH"] = os.pathsep.join(dict.fromkeys(_prefixes))
