"""The folder that `ovow detect` writes."""

import json
import shutil
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic, refuse_existing
from ..core.detections import Detections
from ..frames.draw import draw, to_jpeg
from ..frames.frame import NAMELESS, Frame
from ..frames.sources import BagFile, Source

if TYPE_CHECKING:
    from .result_bags import ResultBag


class ResultFolder:
    """Lines gather in `detections.partial.jsonl`, which gets its final name only when the run is whole."""

    def __init__(self, folder: Path, *, pictures: bool, overwrite: bool) -> None:
        self.lines, self.pictures = folder / "detections.jsonl", folder / "pictures"
        self.bags = folder / "detection_bags"
        self.folders = self.pictures, self.bags
        self._partial = self.lines.with_suffix(".partial.jsonl")
        self._draws = pictures
        earlier = [path for path in (self.lines, self._partial) if path.exists()]
        for path in self.folders:
            if path.exists() and not earlier:
                raise OvowError(f"{path} exists and is no earlier run's: choose another --out")
        for path in earlier:
            refuse_existing(path, overwrite)

    def __enter__(self) -> "ResultFolder":
        for folder in self.folders:
            if folder.is_dir():
                shutil.rmtree(folder)  # an earlier run's, which would pass for this one's
        self.lines.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._partial.open("w", buffering=1)
        return self

    def add(self, frame: Frame, detections: Detections) -> None:
        line: dict[str, object] = {"source": frame.source, "width": frame.size[0], "height": frame.size[1]}
        line |= {} if frame.camera == NAMELESS else {"topic": frame.camera}
        line |= {} if frame.stamp_ns is None else {"stamp_ns": frame.stamp_ns}
        print(json.dumps(line | detections.fields()), file=self._file)
        if self._draws:
            with atomic(self.pictures / f"{frame.picture}.jpg") as path:
                path.write_bytes(to_jpeg(draw(frame.image, detections)))

    def bag(self, source: Source, storage: str | None) -> AbstractContextManager["ResultBag | None"]:
        """None unless the source is a bag and a storage was asked for."""
        if not (storage and isinstance(source, BagFile)):
            return nullcontext()
        from .result_bags import result_bag

        return result_bag(source, self.bags, storage)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._file.close()
        if error is None:
            self._partial.replace(self.lines)
