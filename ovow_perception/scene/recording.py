"""A rig that is fed from a file, as the node's is from topics."""

from collections.abc import Mapping
from dataclasses import replace

from ovow_bags.paths import info_topic

from ..detections import Detections
from ..frames.sources import BagFile, Frame, ImageFile, Source
from .masks import Mask
from .rig import Observation, Rig, Shot
from .settings import SceneOptions

NAMELESS = "/image"
"""The camera of a video or a picture."""


class Recording(Rig):
    """One for each source. A lone picture is masked, but not tracked."""

    def __init__(
        self, source: Source, options: SceneOptions | None = None, masks: Mapping[str, Mask] | None = None
    ) -> None:
        options = options or SceneOptions()
        super().__init__(
            replace(options, no_tracks=True) if isinstance(source, ImageFile) else options, masks
        )
        self._topics = cameras_of(source)

    def see(self, frame: Frame, found: Detections, min_score: float) -> Observation:
        """Give it every frame in turn, with the boxes from `lowest_score(min_score)` up."""
        for topic, message in frame.context:
            if hasattr(message, "transforms"):
                self.add_transforms(message, static=topic.name == "/tf_static")
            for camera in self._topics:
                if info_topic(camera) == topic.name:
                    self.calibrate(camera, message)
        if frame.recorded:
            shot = Shot.of(frame.recorded.topic, frame.recorded.message.header, frame.image)
        else:
            shot = Shot(NAMELESS, frame.extra.get("stamp_ns", 0), *frame.image.shape[1::-1])
        return self.observe(shot, found, min_score)


def cameras_of(source: Source) -> list[str]:
    return source.cameras if isinstance(source, BagFile) else [NAMELESS]
