"""From a folder's decisions to a class set."""

import json
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..boxes import iou
from ..candidate_cache import CandidateCache
from ..data import LabelledFrame
from ..detections import UNKNOWN
from ..detector import Detector
from ..errors import OvowError
from ..frames.encodings import decode
from ..openworld import class_file, memory, vocabulary
from ..openworld.class_list import ClassList, plain
from ..openworld.class_set import ClassSet, unit
from .clustering import clusters, sums
from .folder import Crop, Folder, read_words

HELD_OUT = 5
"""One object in this many, with all of its views."""
MOST_TRAINED, MOST_TESTED = 100, 40
"""Crops of each class, since the network must see their frames again."""
LEAST_TRAINED = 10
"""Training on fewer crops does more harm than good."""
POOR_NAME, GOOD_NAME = 0.4, 0.7
"""How well a name describes its crops, from 0 for the average word to 1 for the best."""
SHARPNESS = 40
ONE_LOOK, RECOGNISED = 0.85, 0.8
"""Cosines: above which crops are remembered as one look, and above which a box has that look."""
MOST_LOOKS, MOST_BACKGROUND_LOOKS = 32, 512
VULNERABLE = ("person", "child", "cyclist", "bicycle", "motorcycle", "wheelchair", "stroller")
VULNERABLE_MARGIN = -0.02
"""A box is never background if one of those words fits it about as well as "object" does."""

Crops = Mapping[str, Sequence[Crop]]
"""By class. Background stands under the one name that no class can have, "unknown"."""


class Outcome(NamedTuple):
    """How many crops a detector reports in each way, at its default `min_score`."""

    right: int
    """As their class or, for background, not at all."""
    unknown: int
    other: int
    """As another class."""
    missed: int


class Trial(NamedTuple):
    name: str | None
    """The class; None is background."""
    learned_from: int
    held_out: int
    """Crops. None is held out of fewer than five objects."""
    before: Outcome
    after: Outcome


class Learned(NamedTuple):
    path: Path
    trials: list[Trial]
    command: str
    """For a shell: loads the class set into a running node."""


def learn(folder: Folder, detector: Detector | None = None) -> Learned:
    """Write the folder's next `classes-N.safetensors`: its starting classes, and all decisions so far.

    It takes seconds to minutes, during which decisions may go on. `detector` lends its network.
    """
    taught, tested = _divided(folder)
    if not taught:
        raise OvowError("there is nothing to learn yet: name a group, or mark one as background")
    detector = detector or Detector(folder.start, **folder.detector_options)
    before = detector.using(folder.classes).with_min_score(None)
    after = before.using(_taught(folder, before, taught))
    outcomes = [_outcomes(folder, each, tested) for each in (before, after)]
    trials = [
        Trial(None if name == UNKNOWN else name, len(crops), len(tested[name]), *(o[name] for o in outcomes))
        for name, crops in taught.items()
    ]
    with folder.next_path("classes-{}" + class_file.SUFFIX) as path:
        class_file.write(after.classes, path)
    return Learned(path, trials, load_command(path))


def load_command(path: Path, node: str = "/detector_node") -> str:
    """ros2 reads the value as YAML, so an unusual path is quoted twice."""
    value = str(path) if re.fullmatch(r"/[\w/.-]*", str(path)) else json.dumps(str(path), ensure_ascii=False)
    return shlex.join(["ros2", "param", "set", node, "classes", value])


def _divided(folder: Folder) -> tuple[Crops, Crops]:
    """The crops to learn from, and those that are held out."""
    named = defaultdict(list)
    for crop, name in folder.labels():
        named[name or UNKNOWN].append(crop)
    taught, tested = {}, {}
    for name, crops in sorted(named.items(), key=lambda item: (item[0] == UNKNOWN, item[0])):
        every = max(HELD_OUT, len(crops) // MOST_TESTED)
        held_out = set(sorted({crop.object for crop in crops})[every - 1 :: every])
        taught[name] = [crop for crop in crops if crop.object not in held_out]
        tested[name] = [crop for crop in crops if crop.object in held_out]
    return taught, tested


def _taught(folder: Folder, detector: Detector, taught: Crops) -> ClassSet:
    looks = {name: folder.embeddings([crop.id for crop in crops]) for name, crops in taught.items()}
    classes = detector.classes
    if new := [name for name in taught if name not in (UNKNOWN, *classes.names)]:
        detector = detector.adding(ClassList({name: [plain(name)] for name in new}))
        classes = _started(folder, detector.classes, [looks[name].mean(0) for name in new])
    if common := [name for name in new if len(taught[name]) >= LEAST_TRAINED]:
        from ..learning.partial import tuned  # imports torch

        sample = {name: crops[:: -(-len(crops) // MOST_TRAINED)] for name, crops in taught.items()}
        known = classes.known.copy()
        known[[classes.names.index(name) for name in common]] = tuned(
            detector.using(classes), _frames(folder, sample), common
        )
        classes = replace(classes, known=known)
    remembered = [_remembered(classes, name, embeddings) for name, embeddings in looks.items()]
    if UNKNOWN in looks:
        remembered.append(_vulnerable(detector))
    return replace(classes, memory=memory.joined([classes.memory, *remembered]))


def _started(folder: Folder, classes: ClassSet, centres: Sequence[np.ndarray]) -> ClassSet:
    """A name that does not describe its crops, such as a part number, gives way to the words that do."""
    known, styles, first = classes.known.copy(), classes.styles.copy(), len(classes.previous)
    styles[first:] = classes.unknown_style  # as the reviewer saw their boxes
    with folder.reading() as db:
        words, vectors = read_words(db)
    if len(vectors := vectors[[word.kind != "known" for word in words]]):
        for row, centre in enumerate(centres, first):
            fits = vectors @ centre
            own = (known[row] @ centre - fits.mean()) / (fits.max() - fits.mean())
            trust = float(np.interp(own, [POOR_NAME, GOOD_NAME], [0, 1]))
            described = unit(np.exp(SHARPNESS * (fits - fits.max())) @ vectors)
            known[row] = unit(trust * known[row] + (1 - trust) * described)
    prompted = np.vstack([classes.prompted[:first], known[first:]])
    return replace(classes, known=known, prompted=prompted, styles=styles)


def _remembered(classes: ClassSet, name: str, embeddings: np.ndarray) -> memory.Memory:
    """The commonest looks among one verdict's crops."""
    look, is_class = clusters(embeddings, ONE_LOOK), name != UNKNOWN
    commonest = np.argsort(-np.bincount(look), kind="stable")[
        : MOST_LOOKS if is_class else MOST_BACKGROUND_LOOKS
    ]
    verdict = classes.names.index(name) if is_class else memory.BACKGROUND
    return memory.Memory.of(unit(sums(embeddings, look))[commonest], RECOGNISED, verdict)


def _vulnerable(detector: Detector) -> memory.Memory:
    [vectors] = vocabulary.embedded(detector.backbone, [VULNERABLE])
    return memory.Memory.of(vectors - detector.classes.w_0, VULNERABLE_MARGIN, memory.UNKNOWN)


def _frames(folder: Folder, crops: Crops) -> list[LabelledFrame]:
    by_frame = defaultdict(list)
    for name, its_crops in crops.items():
        for crop in its_crops:
            by_frame[crop.frame].append((crop, name))
    return [
        LabelledFrame.of(
            f"frame {id} of {folder.path}",
            [crop.box for crop, _ in labels],
            [name for _, name in labels],
            width=labels[0][0].width,
            height=labels[0][0].height,
            key=folder.frame_key(id),
            load=partial(_picture, folder, id),
        )
        for id, labels in sorted(by_frame.items())
    ]


def _picture(folder: Folder, frame: int) -> np.ndarray:
    return decode(folder.picture(frame))


def _outcomes(folder: Folder, detector: Detector, tested: Crops) -> dict[str, Outcome]:
    cache, counts = CandidateCache(detector), {name: Counter[str]() for name in tested}
    for frame in cache.fill(_frames(folder, tested)):
        found = detector.head(cache[frame])
        for name, overlap in zip(frame.category.tolist(), iou(frame.xyxy, found.xyxy), strict=True):
            if not (overlap > 0.5).any():
                outcome = "right" if name == UNKNOWN else "missed"
            else:
                label = found.label[np.argmax(overlap > 0.5)]
                outcome = "unknown" if label == UNKNOWN else "right" if label == name else "other"
            counts[name][outcome] += 1
    return {name: Outcome(*(count[field] for field in Outcome._fields)) for name, count in counts.items()}
