"""Reads ROS 1 bags and ROS 2 bags (sqlite3, MCAP) as ROS 2 messages.

with Bag(path) as bag:
    for frame in bag.frames(labelled=True):
        frame.rgb(), frame.labels
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, ConnectionExtRosbag1, QosDurability
from rosbags.serde import SerdeError

from ovow_perception.errors import FrameError, OvowError, not_one_of
from ovow_perception.frames.encodings import compressed_to_rgb, image_to_rgb

from . import ground_truth
from .paths import camera_namespace, info_topic, refuse_for_sqlite
from .records import Labels
from .wire import (
    CAMERA_INFO,
    DETECTIONS,
    IMAGE,
    PICTURES,
    STORE,
    TRANSFORMS,
    Record,
    Topic,
    stamp_of,
)

ROS1_TYPES = {*PICTURES, CAMERA_INFO, TRANSFORMS}
"""What is read from a ROS 1 bag. Their fields are the same in ROS 2."""
Span = tuple[int | None, int | None]
"""From one time in nanoseconds, and before another. None leaves an end open."""


@dataclass(frozen=True, eq=False)
class BagFrame:
    topic: str
    time_ns: int
    """When it was recorded."""
    message: Any
    """An Image or a CompressedImage; None if the bytes are no such message."""
    labels: Labels | None = None
    """None if nobody labelled the frame, which is not the same as no objects."""

    @property
    def stamp_ns(self) -> int:
        return stamp_of(self.message) if self.message else self.time_ns

    def rgb(self) -> Any:
        """(H, W, 3) pixels, or FrameError."""
        if self.message is None:
            raise FrameError("the message is truncated or damaged")
        return (image_to_rgb if self.message.__msgtype__ == IMAGE else compressed_to_rgb)(self.message)


class Bag:
    """A ROS 1 file, a ROS 2 folder, or a lone .mcap or .db3 file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ros1 = path.suffix.lower() == ".bag" and not path.is_dir()
        if path.suffix == ".db3" or any(path.glob("*.db3")):
            refuse_for_sqlite(path)
        with self._blamed():
            self._reader = rosbag1.Reader(path) if self._ros1 else rosbag2.Reader(path)
            self._reader.open()
        self.refused: dict[str, str] = {}
        """Image topics that are left out of `cameras`, each with the reason. Filled when that is read."""
        self._connections = [
            (connection, Topic("/" + connection.topic.lstrip("/"), connection.msgtype, _latched(connection)))
            for connection in self._reader.connections
            if not self._ros1 or connection.msgtype in ROS1_TYPES
        ]
        self.topics = {topic.name: topic for _, topic in self._connections}

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *error: object) -> None:
        self._reader.close()

    @property
    def notes(self) -> dict[str, str]:
        """The `custom_data` of metadata.yaml."""
        return {} if isinstance(self._reader, rosbag1.Reader) else self._reader.storage.metadata.custom or {}

    def choose(self, asked: Collection[str]) -> list[str]:
        """The topics that were asked for, with or without the first slash; all of them if none was."""
        names = ["/" + name.lstrip("/") for name in asked]
        for name in set(names) - self.topics.keys():
            raise not_one_of(f"topic of {self.path.name}", name, sorted(self.topics))
        return sorted(set(names) or self.topics)

    def count(self, topics: Collection[str]) -> int:
        return sum(connection.msgcount for connection, topic in self._connections if topic.name in topics)

    def extent(self) -> tuple[int, int, int]:
        """When recording began and ended, and how many messages it took."""
        return self._reader.start_time, self._reader.end_time, self._reader.message_count

    def records(
        self, topics: Collection[str], at_ns: int | None = None, span: Span = (None, None)
    ) -> Iterator[Record]:
        """These topics' messages in the order of recording, or only those of one time or of a span."""
        chosen = [(connection, topic) for connection, topic in self._connections if topic.name in topics]
        if not chosen:
            return
        topic_of = {connection.id: topic for connection, topic in chosen}
        span = span if at_ns is None else (at_ns, at_ns + 1)
        with self._blamed():
            for connection, time_ns, data in self._reader.messages([each for each, _ in chosen], *span):
                yield Record(topic_of[connection.id], time_ns, self._cdr(data, connection.msgtype))

    @cached_property
    def cameras(self) -> list[str]:
        """The image topics with at least one readable picture, except ovow's own drawings."""
        images = sorted(name for name, topic in self.topics.items() if topic.type in PICTURES)
        self.refused = {name: reason for name in images if (reason := self._refusal(name))}
        return [name for name in images if name not in self.refused]

    def frames(self, cameras: Collection[str] | None = None, labelled: bool = False) -> Iterator[BagFrame]:
        """Every picture of these topics (by default `cameras`). `labelled` gives those with ground truth."""
        cameras = self.cameras if cameras is None else cameras
        if not labelled:
            yield from map(frame_of, self.records(cameras))
            return
        truth_of = {camera: f"{camera_namespace(camera)}/ground_truth" for camera in cameras}
        truth = {
            (topic, stamp_of(message)): ground_truth.from_message(message)
            for topic, message in self.boxes(truth_of.values())
        }
        for frame in self.frames(cameras):
            if (labels := truth.get((truth_of[frame.topic], frame.stamp_ns))) is not None:
                yield BagFrame(frame.topic, frame.time_ns, frame.message, labels)

    def geometry(self, cameras: Collection[str]) -> list[str]:
        """The topics that tell where these cameras are, and how they see."""
        types = {"/tf": TRANSFORMS, "/tf_static": TRANSFORMS} | dict.fromkeys(
            map(info_topic, cameras), CAMERA_INFO
        )
        return [name for name, topic in self.topics.items() if types.get(name) == topic.type]

    def boxes(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        """(topic, Detection2DArray) for those of the topics that have this type."""
        typed = [name for name, topic in self.topics.items() if name in topics and topic.type == DETECTIONS]
        with self._blamed():
            for record in self.records(typed):
                yield record.topic.name, record.message()

    def _refusal(self, topic: str) -> str:
        if "detections_image" in topic.split("/"):
            return "ovow's own drawn output"
        reason = ""
        for frame in self.frames([topic]):
            try:
                frame.rgb()
                return ""
            except FrameError as error:
                reason = reason or str(error)
        return reason or "no messages"

    def _cdr(self, data: bytes, kind: str) -> bytes | memoryview:
        try:
            return STORE.ros1_to_cdr(data, kind) if self._ros1 else data
        except SerdeError:
            return b""  # fails where it is decoded, like a damaged message of ROS 2

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except OvowError:
            raise
        except Exception as error:  # rosbags lets through whatever sqlite, zstd or struct make of damage
            raise OvowError(f"cannot read the bag {self.path}: {' '.join(str(error).split())}") from error


def frame_of(record: Record) -> BagFrame:
    try:
        return BagFrame(record.topic.name, record.time_ns, record.message())
    except SerdeError:
        return BagFrame(record.topic.name, record.time_ns, None)


def _latched(connection: Connection) -> bool:
    if connection.topic.endswith("tf_static"):
        return True
    if isinstance(connection.ext, ConnectionExtRosbag1):
        return bool(connection.ext.latching)
    return any(qos.durability == QosDurability.TRANSIENT_LOCAL for qos in connection.ext.offered_qos_profiles)
