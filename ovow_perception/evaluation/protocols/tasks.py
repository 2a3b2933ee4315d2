"""Runs the tasks of a benchmark, with the paper's ablations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ovow_bags.errors import OvowError
from ...data import Dataset
from ...detector import Detector
from ...detector.cache import CandidateCache
from ...learning.learn import learn
from ...openworld.classes.class_list import ClassList, plain
from ...openworld.classes.class_set import ClassSet
from ...openworld.loading import extended, zero_shot
from .. import score
from ..metrics import mean
from .folds import Fold, Frames

Row = dict[str, Any]


def run_tasks(
    detector: Detector, tasks: Sequence[Mapping[str, str]], fold: Fold, seed: int, box_style: bool | None
) -> Iterator[tuple[Row, ClassSet]]:
    """A row of figures for each task and variant. `best` has rows if it is the detector's method."""
    backbone = detector.backbone
    learned: dict[str, ClassSet] = {}
    last_test: Frames = ()
    last_rows: dict[str, Row] = {}
    for number, task in enumerate(tasks, 1):
        train, test = fold.for_task(number, task)
        known, new = _text(tasks[:number]), _text([task])
        later = frozenset(_text(tasks[number:]).words())
        methods: dict[str, tuple[str, frozenset[str]]] = {"full": ("paper", frozenset())}
        if detector.method.uses_vocabulary:
            methods |= {"best, strict": ("best", later), "best, open": ("best", frozenset())}
        before = dict(learned)
        for name, (method, hidden) in methods.items():
            if name in before:
                start = extended(backbone, before[name], new, hidden)
            else:
                start = zero_shot(backbone, new, method, hidden)
            learned[name] = learn(detector.using(start), train, seed, box_style)

        full = learned["full"]
        variants = {
            "base": zero_shot(backbone, known, "base", frozenset()),
            "paper, zero-shot": zero_shot(backbone, known, "paper", frozenset()),
            "OWEL only": replace(full, mscal=()),
            "MSCAL only": replace(full, method="base"),
            **learned,
            **{f"{n}, zero-shot": zero_shot(backbone, known, *m) for n, m in methods.items() if n != "full"},
        }
        for name, classes in variants.items():
            row = {"fold": fold.name, "task": number, "method": name, "training_frames": len(train)}
            row |= _scored(detector.using(classes), test, full.previous)
            if name in before:
                if test is not last_test:
                    last_rows[name] = _scored(detector.using(before[name]), test, (), draws=0)
                earlier = last_rows[name]["classes"].items()
                row["previous_map50_before"] = mean(
                    each["ap50"] for old, each in earlier if old in full.previous and each["objects"]
                )
            last_rows[name] = row
            yield row, classes
        last_test = test


def run_lvis(detector: Detector, dataset: Dataset) -> Row:
    if not dataset.frequency:
        raise OvowError(f"{dataset.description} is no LVIS file: its categories have no frequency")
    text = _text([{name: name for name in dataset.categories}])
    classes = zero_shot(detector.backbone, text, detector.classes.method, frozenset())
    figures = _scored(detector.using(classes), dataset.frames, (), frequency=dataset.frequency, draws=0)
    return {"method": classes.method, **figures}


def _text(tasks: Sequence[Mapping[str, str]]) -> ClassList:
    return ClassList({prompt: [plain(prompt)] for task in tasks for prompt in task.values()})


def _scored(detector: Detector, frames: Frames, previous: Sequence[str], **options: Any) -> Row:
    results = dict(zip(frames, CandidateCache(detector).detect(frames), strict=True))
    found = {frame: boxes for frame, boxes in results.items() if boxes is not None}
    return score(
        [*found], [*found.values()], detector.names, previous, min_score=detector.min_scores, **options
    )
