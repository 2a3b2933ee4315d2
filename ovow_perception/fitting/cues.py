"""Fits the method `best` to a backbone: the box-quality probe, and the weight of each cue."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ovow_bags.errors import OvowError
from ovow_bags.tasks import load_tasks
from ..core.boxes import iou
from ..data import LabelledFrame, match_categories
from ..detector import Detector
from ..detector.cache import CandidateCache
from ..learning.learn import learn
from ..learning.probe import fit_probe
from ..openworld.box_style import restyled
from ..openworld.classes.class_list import read_class_list
from ..openworld.loading import zero_shot
from ..openworld.methods import METHODS
from ..openworld.methods.base import Weights
from ..openworld.methods.best import log_odds
from ..openworld.methods.cues import read_cues
from ..openworld.suppression import nms
from .regression import Table, Terms, descend, joined

GENERAL = {
    "known": "one learned probed +known +known_over_names +known_over_clutter "
    "+known_over_object +known_over_generic +mscal +whole +agreement +distinct +no_group +not_tiny",
    "unknown": "one learned probed +not_known +names_over_known +street_over_clutter +free +not_tiny",
    "nameless": "+thing +generic_over_scenery +whole +agreement +distinct",
    "named": "one +name +probe",
}
STREETS = {
    "known on streets": "one",
    "named on streets": "one",
    "unknown on streets": "one +not_known +street_over_scenery +not_raised +grounded +not_huge +not_flat",
}
PUBLISHED = (
    [("m-owodb", [1], [2, 3, 4]), ("s-owodb", [2, 3], [1, 4]), ("s-owodb", [1, 2, 4], [3])],
    [("nu-owodb", [1], [2, 3]), ("nu-owodb", [2, 3], [1]), ("nu-owodb", [1, 2], [3])],
)
"""For COCO and for nuScenes, the benchmarks' tasks that are known and unknown in each division."""
Frames = Sequence[LabelledFrame]


def divisions(frames: Frames) -> list[tuple[list[str], list[str]]]:
    """Three ways to divide the categories into known and unknown: the published ones, or else by thirds."""
    present = sorted({str(name) for frame in frames for name in frame.category})
    for ways in PUBLISHED:
        result = [(_prompts(name, known), _prompts(name, unknown)) for name, known, unknown in ways]
        if len(match_categories(present, [*result[0][0], *result[0][1]])) == len(present) > 5:
            return result
    if len(present) < 3:
        raise OvowError(f"fitting takes boxes of at least three categories, and the data has {len(present)}")
    return [([name for name in present if name not in present[i::3]], present[i::3]) for i in range(3)]


def _prompts(benchmark: str, tasks: Sequence[int]) -> list[str]:
    return [prompt for task in tasks for prompt in load_tasks(benchmark)[task - 1].values()]


def probe_of(detector: Detector, frames: Frames) -> np.ndarray:
    cache = CandidateCache(detector)
    probe = fit_probe((cache[frame], frame.xyxy[~frame.ignore]) for frame in cache.fill(frames))
    if probe is None:
        raise OvowError(f"no box of {detector.backbone.weights} lies on a labelled object")
    return probe


def general_weights(detector: Detector, photos: Frames) -> Weights:
    """Each division is learned on one half of the photographs and read on the other."""
    start: dict[str, dict[str, float]] = {part: {"one": 0} for part in GENERAL | STREETS}
    start |= {"known": {"known": 1}, "nameless": {"thing": 1}, "named": {"name": 1}}
    tables: list[Table] = []
    for train, test in (photos[::2], photos[1::2]), (photos[1::2], photos[::2]):
        unseen = probe_of(detector, train)  # stands in for the one that is kept, which saw both halves
        tables += _tables(detector, divisions(photos), train, test, unseen)
    return _fit(tables, GENERAL, start)


def street_weights(detector: Detector, pairs: Sequence[tuple[Frames, Frames]], general: Weights) -> Weights:
    """`general`, with the terms for streets. Each pair is frames to learn classes on, and others to read."""
    ways = divisions([frame for pair in pairs for frames in pair for frame in frames])
    return _fit([table for pair in pairs for table in _tables(detector, ways, *pair)], STREETS, general)


def _tables(
    detector: Detector,
    ways: Sequence[tuple[list[str], list[str]]],
    train: Frames,
    test: Frames,
    probe: np.ndarray | None = None,
) -> Iterator[Table]:
    """For each division: with the unknown names hidden and not, and with the known ones learned and not."""
    shown = {str(name) for frame in train for name in frame.category[~frame.ignore]}
    for known, unknown in ways:
        for hidden in unknown, ():
            prompted = zero_shot(detector.backbone, read_class_list(known), "best", frozenset(hidden))
            learned = [learn(detector.using(prompted), train)] if match_categories(shown, known) else []
            for classes in prompted, *learned:
                if probe is not None and not hidden:
                    classes = replace(classes, probes=np.vstack([probe, classes.probes[1:]]))
                cache = CandidateCache(detector.using(classes))
                yield joined([_rows(cache, frame, index) for index, frame in enumerate(cache.fill(test))])


def _rows(cache: CandidateCache, frame: LabelledFrame, index: int) -> Table:
    """The cues of every shortlisted candidate, and whether it is nothing (0), known (1) or unknown (2).

    One on an ignored object (-1) is left out. So is one of the wrong class (-2), unless it is a repeat.
    """
    found, classes = cache[frame], cache.detector.classes
    short, nearest, cues = read_cues(found, classes)
    xyxy = restyled(
        found.xyxy[short], classes.styles[np.abs(classes.styles).sum((1, 2)).argmax()], found.size
    )
    mapping, overlap = match_categories(frame.category, classes.names), iou(xyxy, frame.xyxy)
    label = np.array([mapping.get(name, "") for name in frame.category], str)
    counted, right = (overlap > 0.5) & ~frame.ignore, np.array(classes.names)[nearest, None] == label
    verdicts = (counted & right).any(1), counted @ (label == ""), counted.any(1), (overlap > 0.5).any(1)
    kind = np.select(verdicts, [1, 2, -2, -1])
    owner = np.column_stack([np.zeros(len(kind)), overlap]).argmax(1)
    columns = cues | {"kind": kind, "frame": 0 * kind + index, "xyxy": xyxy, "owner": owner}
    return {name: column.astype(np.float32) for name, column in columns.items()}


def _sample(rows: Table, weights: Weights, random: np.random.Generator) -> Table:
    """Weighted rows to fit on: mostly those that NMS keeps, and few of the many that are plainly nothing."""
    known, unknown = log_odds(rows, weights)
    score, most = np.logaddexp(known, unknown), np.asarray(METHODS["best"].nms_iou(known > unknown))
    weight, kind = np.full(len(score), 0.05), rows["kind"].copy()
    for part in np.split(np.arange(len(score)), np.flatnonzero(np.diff(rows["frame"])) + 1):
        kept = part[nms(rows["xyxy"][part], score[part], most[part], len(part))]
        weight[kept], hits = 1, kept[~np.isin(kind[kept], (0, -1))]
        kind[np.delete(hits, np.unique(rows["owner"][hits], return_index=True)[1])] = 0  # repeats are false
    chance = weight * np.where(kind > 0, 0.7, np.exp(score - np.quantile(score, 0.95)).clip(0.02, 0.7))
    taken = (kind >= 0) & (random.random(len(score)) < chance)
    columns = rows | {"kind": kind, "object": kind > 0, "weight": weight / chance}
    return {name: column[taken] for name, column in columns.items()}


def _fit(tables: Sequence[Table], terms: Terms, weights: Weights) -> Weights:
    random = np.random.default_rng(0)
    for _ in range(3):  # which boxes NMS keeps depends on the weights
        weights = descend(
            joined([_sample(table, weights, random) for table in tables]), terms, weights, _loss, 1e-4
        )
    return weights


def _loss(rows: dict[str, Tensor], weights: Weights) -> Tensor:
    known, unknown = log_odds(rows, weights)
    logits = torch.stack([0 * known, known, unknown], 1)
    return torch.nn.functional.cross_entropy(logits, rows["kind"].long(), reduction="none")
