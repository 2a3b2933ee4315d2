"""Remakes what `--method best` ships: config/probe.safetensors and config/best.yaml.

Usage: python benchmarks/fit_best.py COCO_ROOT NUSCENES_ROOT SCENE SCENE

The probe and the weights of the cues see COCO's training images alone. The nine constants for streets are
then chosen on the two nuScenes scenes. out/best-without-SCENE.yaml has them as chosen on the other scene
only, which is what benchmarks/unknowns.py scores that scene with.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import yaml
from safetensors.numpy import save_file

from ovow_bags.tasks import load_tasks
from ovow_perception import Detector
from ovow_perception.core.boxes import iou
from ovow_perception.data import match_categories, open_data
from ovow_perception.detector.cache import CandidateCache
from ovow_perception.learning.learn import learn
from ovow_perception.learning.probe import fit_probe
from ovow_perception.openworld.box_style import restyled
from ovow_perception.openworld.classes.class_list import read_class_list
from ovow_perception.openworld.loading import zero_shot
from ovow_perception.openworld.methods import METHODS, probe
from ovow_perception.openworld.methods.best import log_odds
from ovow_perception.openworld.methods.cues import read_cues
from ovow_perception.openworld.suppression import nms

GENERAL = {
    "known": "one learned probed known known_over_names known_over_clutter "
    "known_over_object known_over_generic mscal whole agreement distinct no_group not_tiny",
    "unknown": "one learned probed not_known names_over_known street_over_clutter free not_tiny",
    "nameless": "thing generic_over_scenery whole agreement distinct",
    "named": "one name probe",
}
STREETS = {
    "known on streets": "one",
    "named on streets": "one",
    "unknown on streets": "one not_known street_over_scenery not_raised grounded not_huge not_flat",
}
SIGNED = {"one", "learned", "probed"}  # every other cue may only speak for an object
HEADER = "# The weight of each cue of `--method best`. benchmarks/fit_best.py writes this file.\n"


def names(benchmark, *tasks):
    return [prompt for task in tasks for prompt in load_tasks(benchmark)[task - 1].values()]


def classes_for(detector, known, hidden, train=None):
    classes = zero_shot(detector.backbone, read_class_list(known), "best", frozenset(hidden))
    return learn(detector.using(classes), train) if train else classes


def table(cache, classes, frames):
    """The cues of every shortlisted candidate, and whether it is nothing (0), known (1) or unknown (2).

    One on an ignored object (-1) is left out. So is one of the wrong class (-2), unless it is a repeat.
    """
    rows = []
    for index, frame in enumerate(frames):
        found = cache[frame]
        short, nearest, cues = read_cues(found, classes)
        xyxy = restyled(
            found.xyxy[short],
            classes.styles[np.abs(classes.styles).sum((1, 2)).argmax()],
            found.size,
        )
        mapping, on = match_categories(frame.category, classes.names), iou(xyxy, frame.xyxy) > 0.5
        unknown = np.array([name not in mapping for name in frame.category], bool)
        right = np.array(classes.names)[nearest, None] == [mapping.get(name, "") for name in frame.category]
        counted = on & ~frame.ignore
        kind = np.select(
            [(counted & right).any(1), counted @ unknown, counted.any(1), on.any(1)], [1, 2, -2, -1]
        )
        owner = np.column_stack([np.zeros(len(kind)), iou(xyxy, frame.xyxy)]).argmax(1)
        rows.append(cues | {"kind": kind, "frame": 0 * kind + index, "xyxy": xyxy, "owner": owner})
    return {name: np.concatenate([row[name] for row in rows]).astype(np.float32) for name in rows[0]}


def coco_tables(detector, cache, frames):
    """Several ways to divide COCO into known and unknown, each learned on one half and read on the other."""
    divisions = [
        (names("m-owodb", 1), names("m-owodb", 2, 3, 4)),
        (names("s-owodb", 2, 3), names("s-owodb", 1, 4)),
        (names("s-owodb", 1, 2, 4), names("s-owodb", 3)),
    ]
    for train, test in (frames[::2], frames[1::2]), (frames[1::2], frames[::2]):
        unseen = coco_probe(cache, train)[None]  # stands in for the shipped one, which saw both halves
        for known, unknown in divisions:
            for hidden in unknown, ():
                for examples in None, train:
                    classes = classes_for(detector, known, hidden, examples)
                    if not hidden:
                        classes = replace(classes, probes=np.vstack([unseen, classes.probes[1:]]))
                    yield table(cache, classes, test)


def street_tables(detector, cache, train, test):
    vehicles, others = names("nu-owodb", 1), names("nu-owodb", 2, 3)
    for known, unknown, example_sets in (
        (vehicles, others, (None, train)),
        (others, vehicles, (None, train)),
        ("driving", names("nu-owodb", 3), (None,)),
    ):
        for hidden in unknown, ():
            for examples in example_sets:
                yield table(cache, classes_for(detector, known, hidden, examples), test)


def coco_probe(cache, frames):
    return fit_probe((cache[frame], frame.xyxy[~frame.ignore]) for frame in frames)


def sample(rows, weights, random):
    """Weighted rows to fit on: mostly those that NMS keeps, and few of the many that are plainly nothing."""
    known, unknown = log_odds(rows, weights)
    score, most = np.logaddexp(known, unknown), METHODS["best"].nms_iou(known > unknown)
    weight, kind = np.full(len(score), 0.05), rows["kind"].copy()
    for part in np.split(np.arange(len(score)), np.flatnonzero(np.diff(rows["frame"])) + 1):
        kept = part[nms(rows["xyxy"][part], score[part], most[part], len(part))]
        weight[kept], hits = 1, kept[~np.isin(kind[kept], (0, -1))]
        kind[np.delete(hits, np.unique(rows["owner"][hits], return_index=True)[1])] = 0  # repeats are false
    rows = rows | {"kind": kind}
    chance = weight * np.where(
        rows["kind"] > 0, 0.7, np.exp(score - np.quantile(score, 0.95)).clip(0.02, 0.7)
    )
    taken = (rows["kind"] >= 0) & (random.random(len(score)) < chance)
    return {name: column[taken] for name, column in (rows | {"weight": weight / chance}).items()}


def fit(tables, parts, weights):
    """`weights`, with those of `parts` fitted by multinomial logistic regression."""
    random, cues = np.random.default_rng(0), [(part, cue) for part in parts for cue in parts[part].split()]
    for _ in range(3):  # which boxes NMS keeps depends on the weights
        rows = [sample(table, weights, random) for table in tables]
        rows = {name: torch.tensor(np.concatenate([row[name] for row in rows])).float() for name in rows[0]}
        weights = descend(rows, cues, weights)
    return weights


def descend(rows, cues, weights):
    spread = torch.stack([rows[cue][rows["kind"] > 0].std() + 0.1 for _, cue in cues])
    signed, raw = (
        torch.tensor([cue in SIGNED for _, cue in cues]),
        torch.full((len(cues),), -1.0, requires_grad=True),
    )

    def current(convert=lambda value: value):
        result = {part: dict(values) for part, values in weights.items()}
        for (part, cue), value in zip(
            cues, torch.where(signed, raw, torch.nn.functional.softplus(raw)) / spread, strict=True
        ):
            result[part][cue] = convert(value)
        return result

    def loss():
        optimiser.zero_grad()
        known, unknown = log_odds(rows, current())
        entropy = torch.nn.functional.cross_entropy(
            torch.stack([0 * known, known, unknown], 1), rows["kind"].long(), reduction="none"
        )
        total = entropy @ rows["weight"] / rows["weight"][rows["kind"] > 0].sum() + 1e-4 * raw.square().sum()
        total.backward()
        return total

    optimiser = torch.optim.LBFGS([raw], max_iter=80, line_search_fn="strong_wolfe")
    optimiser.step(loss)
    return current(lambda value: round(value.item(), 2))


def general_weights(tables):
    start = {part: {"one": 0} for part in GENERAL | STREETS}
    start |= {"known": {"known": 1}, "nameless": {"thing": 1}, "named": {"name": 1}}
    return fit(tables, GENERAL, start)


def write(path, weights):
    path.parent.mkdir(exist_ok=True)
    path.write_text(HEADER + yaml.safe_dump(weights, sort_keys=False))


if __name__ == "__main__":
    coco, nuscenes, *scenes = sys.argv[1:]
    dataset, cache = open_data(coco, "train"), CandidateCache(Detector(method="base"))
    cache.fill(dataset.frames)
    save_file(
        {"probe": coco_probe(cache, dataset.frames)}, probe.SHIPPED, {"saw": json.dumps(dataset.categories)}
    )
    general = general_weights(list(coco_tables(cache.detector, cache, dataset.frames)))

    first, second = (open_data(nuscenes, scenes=[scene]).frames for scene in scenes)
    streets = [
        list(street_tables(cache.detector, cache, *pair)) for pair in ((second, first), (first, second))
    ]
    write(probe.SHIPPED.with_name("best.yaml"), fit(streets[0] + streets[1], STREETS, general))
    for scene, others in zip(scenes, streets[::-1], strict=True):
        write(Path(f"out/best-without-{scene}.yaml"), fit(others, STREETS, general))
