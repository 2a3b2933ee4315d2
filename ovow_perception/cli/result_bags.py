"""The bags that `ovow detect --bag` writes: what the node would have published for each input bag."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ovow_bags.paths import camera_namespace
from ovow_bags.wire import DETECTIONS, TYPES, Record, Topic, make_header
from ovow_bags.writer import BagWriter, write_bag
from ..frames.sources import BagFile
from ..messages import to_message, to_message_3d
from ..scene.scene import Observation

OBJECTS = Topic("/detector_node/detections_3d", "vision_msgs/msg/Detection3DArray")


class ResultBag:
    def __init__(self, writer: BagWriter, cameras: list[str]) -> None:
        self._writer = writer
        users = Counter(map(camera_namespace, cameras))
        # Cameras that share a namespace would mix their results, so each then uses its whole name.
        spaces = {
            name: name if users[camera_namespace(name)] > 1 else camera_namespace(name) for name in cameras
        }
        self._topics = {camera: Topic(f"{space}/detections", DETECTIONS) for camera, space in spaces.items()}

    def add(self, seen: Observation, base_frame: str) -> None:
        if seen.found.blind:
            return
        frame = seen.frame
        header, time_ns = make_header(frame.stamp_ns or 0, frame.frame_id), frame.recorded_ns
        message = to_message(TYPES, header, seen.found)
        self._writer.write(Record.of(self._topics[frame.camera], time_ns, message))
        if seen.objects is not None:
            message = to_message_3d(TYPES, header.stamp, base_frame, seen.objects)
            self._writer.write(Record.of(OBJECTS, time_ns, message))


@contextmanager
def result_bag(source: BagFile, folder: Path, storage: str) -> Iterator[ResultBag]:
    with write_bag(folder / "_".join(source.picture.parts), storage) as writer:
        yield ResultBag(writer, source.cameras)
