"""nuScenes and nuImages roots."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ovow_bags.errors import OvowError
from ovow_bags.nuimages import NuImages
from ovow_bags.records import Labels
from ovow_bags.roots import find_versions, open_dataset
from .labelled import Dataset, LabelledFrame, picture_file

LEAST_HEIGHT = 20
"""Pixels. Projected 3D boxes include objects too far away to make out, which are ignored."""


def read_root(
    root: Path, split: str | None, default_split: str, scenes: Collection[str], version: str | None
) -> Dataset:
    versions = find_versions(root)
    # Each version of nuImages is one split, and its mini is neither train nor val.
    one_split = NuImages in versions.values() and (version or list(versions) == ["v1.0-mini"])
    split = split or ("all" if scenes or one_split else default_split)
    dataset = open_dataset(root, version, None if split == "all" else split)
    chosen = dataset.select(scenes)
    frames = [
        labelled(
            frame.path.relative_to(root).as_posix(),
            frame.labels,
            width=frame.width,
            height=frame.height,
            scene=frame.scene,
            camera=f"/{frame.camera.lower()}",
            stamp_ns=frame.stamp_ns,
            **picture_file(frame.path),
        )
        for scene in chosen
        for frame in scene
        if frame.labels is not None
    ]
    if not frames and any(chosen):
        raise OvowError(f"{root / dataset.version} has no labels")
    part = ", ".join(scene.name for scene in chosen) if scenes else split
    absent = sum(scene.absent for scene in chosen)
    return Dataset(f"{dataset.kind} {dataset.version} {part}", dataset.categories, frames, absent)


def labelled(name: str, labels: Labels, **rest: Any) -> LabelledFrame:
    projected = ~np.isnan(labels.position[:, 0])
    tiny = projected & (labels.xyxy[:, 3] - labels.xyxy[:, 1] < LEAST_HEIGHT)
    return LabelledFrame.of(
        name,
        labels.xyxy,
        labels.category,
        ignore=labels.barely_visible | tiny,
        instance=labels.instance,
        position=labels.position,
        **rest,
    )
