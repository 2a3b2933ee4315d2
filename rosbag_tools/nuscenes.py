"""nuScenes: official splits, and 3D boxes projected into each camera."""

import sys
from array import array
from importlib.resources import files

import numpy as np
import yaml

from . import schema
from .dataset import Dataset, Index, Labeller
from .errors import OvowError, not_one_of
from .projection import box_corners, project, to_child
from .records import Calibration, Labels, Pose

VISIBILITY = {"1": 0.4, "2": 0.6, "3": 0.8, "4": 1.0}


def official_splits() -> dict[str, set[str]]:
    def scenes(runs: str) -> set[str]:
        ends = [run.split("-") for run in runs.split()]
        return {f"scene-{number:04}" for end in ends for number in range(int(end[0]), int(end[-1]) + 1)}

    text = (files("ovow_config") / "datasets" / "nuscenes-splits.yaml").read_text()
    return {split: scenes(runs) for split, runs in yaml.safe_load(text).items()}


class NuScenes(Dataset):
    kind = "nuscenes"
    marker = "sample_annotation"
    _scene_table = "scene", schema.Scene
    _sample_row = schema.Sample

    def _split(self, split: str) -> list[str]:
        splits = official_splits()
        if split not in splits:
            raise not_one_of("split", split, splits)
        if scenes := sorted(splits[split].intersection(self.scenes)):
            return scenes
        found = ", ".join(name for name, members in splits.items() if members.intersection(self.scenes))
        raise OvowError(
            f"{self.version} has no scene of the split {split}: it has {found or 'no official one'}"
        )

    def _labeller(self, key_frames: list[schema.SampleData]) -> Labeller | None:
        # Packed, because the whole of trainval has over a million boxes.
        boxes = {frame.sample_token: array("d") for frame in key_frames}
        instances: dict[str, list[str]] = {token: [] for token in boxes}
        row = None
        for row in self._rows(self.marker, schema.SampleAnnotation):
            if row.sample_token in boxes:
                visibility = VISIBILITY.get(row.visibility_token, 1.0)
                boxes[row.sample_token].extend((*row.translation, *row.size, *row.rotation, visibility))
                instances[row.sample_token].append(sys.intern(row.instance_token))
        if row is None:
            return None
        category_of = Index(
            self._table("instance"),
            (
                (row.token, self._categories[row.category_token])
                for row in self._rows("instance", schema.Instance)
            ),
        )

        def label(picture: schema.SampleData, calibration: Calibration, ego: Pose) -> Labels:
            packed = np.array(boxes[picture.sample_token]).reshape(-1, 11)
            corners = box_corners(packed[:, :3], packed[:, 3:6], packed[:, 6:10])
            corners = to_child(to_child(corners, ego), calibration.mount)
            xyxy = project(corners, np.array(calibration.intrinsic), picture.width, picture.height)
            seen = np.flatnonzero(~np.isnan(xyxy[:, 0]))
            ids = [instances[picture.sample_token][index] for index in seen]
            categories = np.array([category_of[token] for token in ids], str)
            return Labels(
                xyxy[seen], categories, np.array(ids, str), packed[seen, 10], corners[seen].mean(axis=1)
            )

        return label
