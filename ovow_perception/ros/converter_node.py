"""nuScenes or nuImages in; bags or live topics out, with progress on ~/progress."""

from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ovow_bags.convert import Conversion
from ovow_bags.encoder import topics_of
from ovow_bags.errors import OvowError
from ovow_bags.settings import ConverterOptions
from ovow_bags.wire import PICTURES
from .parameters import FROM_OVERRIDES, declare
from .player import Player, drain
from .running import run, spinning


class ConverterNode(Node):
    def __init__(self) -> None:
        super().__init__("converter_node", **FROM_OVERRIDES)
        self._options = declare(self, ConverterOptions)
        if not self._options.root or bool(self._options.out) == self._options.live:
            raise OvowError(
                "give root:=FOLDER, and either out:=FOLDER to write bags or live:=true to publish"
            )
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._progress = self.create_publisher(DiagnosticStatus, "~/progress", latched)
        self._done = self._total = 0

    def serve(self) -> None:
        with spinning(self):
            try:
                self._report("reading")
                self._report("done", self._convert())
            except (OvowError, OSError) as error:
                self._report("failed", str(error))
                raise
            finally:
                drain([self._progress])

    def _convert(self) -> str:
        options, root = self._options, Path(self._options.root).expanduser()
        conversion = Conversion(root, options, say=self.get_logger().info, advance=self._advance)
        self._total = conversion.total
        if options.live:
            player = Player(self, options.rate)
            for scene in conversion.scenes:
                topics = topics_of(scene, options.raw)
                cameras = [topic.name for topic in topics if topic.type in PICTURES]
                player.advertise(topics, cameras if options.wait else [])
                player.play(conversion.records(scene))
            player.flush()
        else:
            conversion.write(Path(options.out).expanduser(), options.overwrite)
        self.get_logger().info(conversion.summary())
        return conversion.summary()

    def _advance(self, frames: int) -> None:
        self._done += frames
        self._report("converting")

    def _report(self, state: str, message: str = "") -> None:
        values = {"state": state, "frames_done": self._done, "frames_total": self._total}
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if state == "failed" else DiagnosticStatus.OK,
            name=self.get_name(),
            message=message or state,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        self._progress.publish(status)


def main() -> int:
    return run(lambda: ConverterNode().serve())
