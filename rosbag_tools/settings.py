"""Parameters of the replay and converter nodes. Launch files read this too, so it imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass

from .options import setting
from .recipe import Recipe


@dataclass
class ReplayOptions:
    bag: str = setting("", "a ROS 1 or ROS 2 bag, or a folder of them")
    topics: Sequence[str] = setting("", "the topics to play (default: all)")
    rate: float = setting(1.0, "how many times faster than it was recorded (default: 1)", kind=float)
    loop: bool = setting(False, "start again at the end", kind=bool)
    wait: bool = setting(False, "start only when a detector listens to a camera", kind=bool)
    lock_step: bool = setting(False, "wait for each frame's detections, and not for the clock", kind=bool)
    timeout: float = setting(30.0, "seconds that lock step waits for a frame (default: 30)", kind=float)


@dataclass
class ConverterOptions(Recipe):
    root: str = setting("", "the folder of nuScenes or nuImages that holds samples/ and the tables")
    out: str = setting("", "gets one bag for each scene")
    overwrite: bool = setting(False, "replace what an earlier run wrote there", kind=bool)
    live: bool = setting(False, "publish the messages, in place of writing bags", kind=bool)
    rate: float = setting(1.0, "how many times faster than it was recorded, when live", kind=float)
    wait: bool = setting(False, "when live, start only when a detector listens to a camera", kind=bool)
