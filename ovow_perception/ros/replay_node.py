"""Bags in, topics out."""

from pathlib import Path

from rclpy.node import Node

from ovow_bags.paths import require_bags
from ovow_bags.reader import Bag
from ovow_bags.recipe import names
from ovow_bags.settings import ReplayOptions

from ..errors import OvowError
from .parameters import declare
from .player import Player
from .running import run, spinning


def replay(options: ReplayOptions | None = None) -> None:
    """Play to the end. Without `options`, they are the node's parameters."""
    node = Node("replay_node")
    options = options or declare(node, ReplayOptions)
    paths = require_bags(options.bag)
    player = Player(node, options.rate, options.lock_step, options.timeout)
    with spinning(node):
        while True:
            for path in paths:
                _play(path, player, options, node)
            if not options.loop:
                break
        player.flush()


def _play(path: Path, player: Player, options: ReplayOptions, node: Node) -> None:
    with Bag(path) as bag:
        topics = bag.choose(names(options.topics))
        waits = options.wait or options.lock_step
        cameras = [camera for camera in bag.cameras if camera in topics] if waits else []
        if not (cameras if waits else bag.count(topics)):
            raise OvowError(f"{path} has no {'pictures' if waits else 'messages'} to play")
        player.advertise([bag.topics[name] for name in topics], cameras)
        node.get_logger().info(f"playing {path}: {bag.count(topics)} messages")
        player.play(bag.records(topics))


def main() -> int:
    return run(replay)
