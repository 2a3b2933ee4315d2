"""Publish a ROS 1 or ROS 2 bag with /clock, for machines without `ros2 bag`."""

import argparse

from ovow_bags.settings import ReplayOptions
from .arguments import add_fields, read_fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fields(parser, ReplayOptions, positional="bag")


def run(args: argparse.Namespace) -> int:
    from ..ros.replay_node import replay
    from ..ros.running import run as run_with_ros

    return run_with_ros(lambda: replay(read_fields(args, ReplayOptions)))
