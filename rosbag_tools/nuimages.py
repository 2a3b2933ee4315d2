"""nuImages: boxes drawn on the pictures. Each split is a version of its own."""

import numpy as np

from . import schema
from .dataset import Dataset, Labeller
from .errors import OvowError
from .records import Calibration, Labels, Pose


class NuImages(Dataset):
    kind = "nuimages"
    marker = "object_ann"
    _scene_table = "log", schema.Log
    _sample_row = schema.LogSample

    def _split(self, split: str) -> list[str]:
        if not self.version.endswith(f"-{split}"):
            raise OvowError(
                f"the split {split} of nuImages is the version v1.0-{split}, but found {self.version}"
            )
        return self.scenes

    def _labeller(self, key_frames: list[schema.SampleData]) -> Labeller | None:
        objects: dict[str, list[schema.ObjectAnn]] = {frame.token: [] for frame in key_frames}
        row = None
        for row in self._rows(self.marker, schema.ObjectAnn):
            if row.sample_data_token in objects:
                objects[row.sample_data_token].append(row)
        if row is None:
            return None

        def label(picture: schema.SampleData, calibration: Calibration, ego: Pose) -> Labels:
            rows = objects[picture.token]
            return Labels(
                xyxy=np.array([row.bbox for row in rows]).reshape(-1, 4),
                category=np.array([self._categories[row.category_token] for row in rows], str),
                instance=np.array([row.token for row in rows], str),
                visibility=np.ones(len(rows)),
                position=np.full((len(rows), 3), np.nan),
            )

        return label
