"""Which frames a benchmark learns from, and which it scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ovow_bags.errors import OvowError
from ...data import LabelledFrame, match_categories, open_data

Frames = Sequence[LabelledFrame]


@dataclass(frozen=True)
class Fold:
    name: str
    train: Frames
    test: Frames
    first_task: Frames = ()
    """Takes the place of `train` in task 1."""
    by_scene: bool = False

    def check(self, tasks: Sequence[Collection[str]]) -> None:
        """Fails now, and not after the earlier tasks have run."""
        for number, categories in enumerate(tasks, 1):
            if not self.for_task(number, categories)[0]:
                raise OvowError(f"the training frames ({self.name}) show no class of task {number}")

    def for_task(self, number: int, categories: Collection[str]) -> tuple[Frames, Frames]:
        """The frames that show one of the task's categories, to learn from, and those to score."""
        train, test = self.first_task if number == 1 and self.first_task else self.train, self.test
        if self.by_scene:
            learnable, tested = set(_objects(train, categories)), _objects(test, categories)
            if np.isin(tested, list(learnable)).sum() < len(tested) / 2:
                earlier, test = cut_by_time(test, categories)
                train = [*train, *earlier]
        return [frame for frame in train if _objects([frame], categories)], test


def official(root: Path, version: str | None, voc: Sequence[Path]) -> Fold:
    """The data set's train and val. VOC's trainval teaches task 1, and the first folder's test is scored."""
    train, test = (open_data(root, split, version=version).frames for split in ("train", "val"))
    first_task = [frame for folder in voc for frame in open_data(folder, "trainval").frames]
    return Fold(
        "train to val", train, [*test, *(open_data(voc[0], "test").frames if voc else ())], first_task
    )


def both_ways(root: Path, scenes: Sequence[str], version: str | None) -> list[Fold]:
    """Half of the scenes against the other half."""
    if len(scenes) < 2:
        raise OvowError("--scenes needs at least two: one to learn from and one to score")
    halves = scenes[: len(scenes) // 2], scenes[len(scenes) // 2 :]
    sides = [(",".join(half), open_data(root, scenes=half, version=version).frames) for half in halves]
    if {frame.scene for frame in sides[0][1]} & {frame.scene for frame in sides[1][1]}:
        raise OvowError("--scenes names a scene twice")
    return [Fold(f"{a} to {b}", train, test, by_scene=True) for (a, train), (b, test) in (sides, sides[::-1])]


def _objects(frames: Frames, categories: Collection[str]) -> list[str]:
    present = [str(name) for frame in frames for name in frame.category[~frame.ignore]]
    wanted = match_categories(set(present), categories)
    return [name for name in present if name in wanted]


def cut_by_time(frames: Frames, categories: Collection[str]) -> tuple[Frames, Frames]:
    """For a task whose objects only the test scenes hold: half of them are learned, and never scored."""
    stamps = [frame.stamp_ns or 0 for frame in frames for _ in _objects([frame], categories)]
    cut = np.median(stamps)
    earlier = [frame for frame in frames if (frame.stamp_ns or 0) < cut]
    seen = [id for frame in earlier for id in frame.instance[np.isin(frame.category, list(categories))] if id]
    later = [frame for frame in frames if (frame.stamp_ns or 0) >= cut]
    return earlier, [replace(frame, ignore=frame.ignore | np.isin(frame.instance, seen)) for frame in later]
